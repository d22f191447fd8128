"""The format of results.parquet: the table of curves, with JSON metadata.

The string keys in this module are the file format. They do not change when an attribute is renamed.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from tabrl.errors import InputError
from tabrl.experiments.problem_summary import ProblemSummary
from tabrl.formats.atomic_write import open_atomic

FORMAT_VERSION = 2  # Format 1 has no "baselines", so its shares are measured from 0.
_METADATA_KEY = "tabrl comparison"


@dataclass(frozen=True, eq=False)
class ComparisonMetadata:
    """Everything in the file but the curves. The subclass `Comparison` documents the fields."""

    problems: list[ProblemSummary]
    agents: list[str]
    seeds: int
    tuning_seeds: int
    seed: int
    rerun: str
    replays: dict[str, Any]


def write_results_file(path: Path, curves: pl.DataFrame, metadata: ComparisonMetadata) -> None:
    text = json.dumps(encode_metadata(metadata) | {"version": FORMAT_VERSION})
    with open_atomic(path) as file:
        curves.write_parquet(file, metadata={_METADATA_KEY: text})


def read_results_file(path: Path) -> tuple[pl.DataFrame, ComparisonMetadata]:
    try:
        with path.open("rb") as file:
            record = json.loads(pl.read_parquet_metadata(file)[_METADATA_KEY])
            if record["version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} is in format {record['version']}, from a newer tabrl. Upgrade to "
                    "read it."
                )
            file.seek(0)
            return pl.read_parquet(file), _decode_metadata(record)
    except (pl.exceptions.PolarsError, KeyError, TypeError, json.JSONDecodeError):
        raise InputError(f"{path} is not a tabrl comparison, or is damaged.") from None


def encode_metadata(metadata: ComparisonMetadata) -> dict[str, Any]:
    return {
        "problems": [_encode_problem(problem) for problem in metadata.problems],
        "agents": metadata.agents,
        "seeds": metadata.seeds,
        "tuning_seeds": metadata.tuning_seeds,
        "seed": metadata.seed,
        "rerun": metadata.rerun,
        "replays": metadata.replays,
    }


def _decode_metadata(record: dict[str, Any]) -> ComparisonMetadata:
    return ComparisonMetadata(
        problems=[_decode_problem(problem) for problem in record["problems"]],
        agents=record["agents"],
        seeds=record["seeds"],
        tuning_seeds=record["tuning_seeds"],
        seed=record["seed"],
        rerun=record["rerun"],
        replays=record["replays"],
    )


def _encode_problem(problem: ProblemSummary) -> dict[str, Any]:
    return {
        "label": problem.label,
        "kind": problem.kind,
        "metric": problem.metric,
        "average": problem.average,
        "minimize": problem.minimize,
        "share": problem.share,
        "terms": problem.options,
        "digest": problem.digest,
        "baselines": problem.baselines,
    }


def _decode_problem(record: dict[str, Any]) -> ProblemSummary:
    return ProblemSummary(
        label=record["label"],
        kind=record["kind"],
        metric=record["metric"],
        average=record["average"],
        minimize=record["minimize"],
        share=record["share"],
        options=record["terms"],
        digest=record["digest"],
        baselines=record.get("baselines"),
    )
