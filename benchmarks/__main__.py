import argparse
import importlib
import importlib.metadata
import os

MODULES_BY_SUITE = {
    "planning": "planning",
    "learning": "learning",
    "logs": "offline",
    "bandits": "bandits",
    "comparing": "experiments",
    "commands": "commands",
    "scaling": "scaling",
}
PACKAGES = (
    "tabrl",
    "numba",
    "polars",
    "quantecon",
    "mdpsolver",
    "stormpy",
    "table-rl",
    "cpm-toolbox",
)

parser = argparse.ArgumentParser(
    prog="python -m benchmarks", description="Time tabrl and its peers."
)
parser.add_argument(
    "suites", nargs="*", help=f"any of {', '.join(MODULES_BY_SUITE)}; all by default"
)
parser.add_argument("--family", action="append", help="a planning family; all by default")
parser.add_argument("--seed", type=int, default=0, help="the seed of the planning models")
arguments = parser.parse_args()
if unknown_suites := set(arguments.suites) - set(MODULES_BY_SUITE):
    parser.error(f"no such suite: {', '.join(unknown_suites)}")

versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in PACKAGES)
print(f"{versions} on {os.cpu_count()} cores")
for suite in arguments.suites or MODULES_BY_SUITE:
    module = importlib.import_module(f"benchmarks.{MODULES_BY_SUITE[suite]}")
    if suite == "planning":
        module.run_suite(arguments.family, arguments.seed)
    else:
        module.run_suite()
