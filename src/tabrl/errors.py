"""The exceptions and warnings that tabrl raises."""

import difflib
import math
from collections.abc import Iterable


class TabrlError(Exception):
    """The base class of every exception that tabrl raises on purpose."""


class InputError(TabrlError, ValueError):
    """A model, file or option is invalid or ambiguous. The message names the cause."""


class NoTotalError(InputError):
    """With discount 1, the expected total reward is undefined. Use `criterion="average"`."""


class NoModelError(InputError):
    """An env can be stepped, but its transition probabilities are unknown."""


class ConvergenceError(TabrlError, RuntimeError):
    """A solver could not prove that its error is within the tolerance.

    Attributes
    ----------
    error_bound : float
        The smallest bound that the solver did prove, or infinity.
    """

    def __init__(self, message: str, error_bound: float = math.inf) -> None:
        super().__init__(message)
        self.error_bound = error_bound


class Notice(UserWarning):
    """The input was accepted after an adjustment, which the message describes."""


def create_unknown_name_error(kind: str, name: object, known_names: Iterable[str]) -> InputError:
    """The error for a `name` that is not in `known_names`, with the closest match if any."""
    names = list(known_names)
    close_matches = difflib.get_close_matches(str(name), names, n=1)
    suggestion = f" Did you mean {close_matches[0]!r}?" if close_matches else ""
    choices = f"Choose from: {', '.join(names)}." if names else "There are none."
    return InputError(f"Unknown {kind} {name!r}.{suggestion} {choices}")
