"""Detect a forked child, in which Polars would deadlock because its threads were not copied."""

import os
import sys

from tabrl.errors import InputError

_has_inherited_polars = False


def _record_fork() -> None:
    global _has_inherited_polars
    _has_inherited_polars = "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_record_fork)


def raise_if_polars_was_forked() -> None:
    if _has_inherited_polars:
        raise InputError(
            "Tables cannot be used in a process that was forked after Polars was loaded. Use "
            'multiprocessing.get_context("spawn"), or load the model before the fork.'
        )
