"""Planning and reinforcement learning with finitely many states and actions."""

import importlib
from typing import TYPE_CHECKING, Any

from tabrl.errors import ConvergenceError, InputError, Notice, NoTotalError, TabrlError
from tabrl.utils import fork_guard as fork_guard  # Registers its fork handler.

if TYPE_CHECKING:
    from tabrl.bandits.api import bandit
    from tabrl.bandits.online import Bandit
    from tabrl.bandits.results import BanditRun
    from tabrl.experiments.api import compare
    from tabrl.experiments.results import Comparison
    from tabrl.fitting.api import fit
    from tabrl.fitting.recovery import Recovery, recover
    from tabrl.fitting.results import Fits
    from tabrl.formats.loading import load, save
    from tabrl.formats.policies import load_policy
    from tabrl.learning.api import learn
    from tabrl.learning.learner import Learner
    from tabrl.learning.results import Run
    from tabrl.model.mdp import MDP
    from tabrl.offline.api import estimate
    from tabrl.offline.reader.log_table import read_log
    from tabrl.offline.results import Estimate
    from tabrl.planning.api import evaluate, solve
    from tabrl.planning.results import Evaluation, Solution

__version__ = "0.1.0"
__all__ = [
    "MDP",
    "Bandit",
    "BanditRun",
    "Comparison",
    "ConvergenceError",
    "Estimate",
    "Evaluation",
    "Fits",
    "InputError",
    "Learner",
    "NoTotalError",
    "Notice",
    "Recovery",
    "Run",
    "Solution",
    "TabrlError",
    "bandit",
    "compare",
    "estimate",
    "evaluate",
    "fit",
    "learn",
    "load",
    "load_policy",
    "read_log",
    "recover",
    "save",
    "solve",
]

# Imported on first use, so that `tabrl --help` need not wait for Numba.
_MODULES_BY_NAME = {
    "MDP": "model.mdp",
    "Evaluation": "planning.results",
    "Learner": "learning.learner",
    "Run": "learning.results",
    "Solution": "planning.results",
    "Bandit": "bandits.online",
    "BanditRun": "bandits.results",
    "bandit": "bandits.api",
    "Comparison": "experiments.results",
    "compare": "experiments.api",
    "Fits": "fitting.results",
    "fit": "fitting.api",
    "Recovery": "fitting.recovery",
    "recover": "fitting.recovery",
    "Estimate": "offline.results",
    "estimate": "offline.api",
    "read_log": "offline.reader.log_table",
    "evaluate": "planning.api",
    "learn": "learning.api",
    "load": "formats.loading",
    "load_policy": "formats.policies",
    "save": "formats.loading",
    "solve": "planning.api",
}


def __getattr__(name: str) -> Any:
    if name == "agents":
        return importlib.import_module("tabrl.agents")
    if name not in _MODULES_BY_NAME:
        raise AttributeError(f"module 'tabrl' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"tabrl.{_MODULES_BY_NAME[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
