"""Built-in problems, by the names that `tabrl.load` and the command accept.

`tabrl list` shows each builder's parameters and the first line of its docstring.
"""

from collections.abc import Callable

from tabrl.catalog.chains import (
    build_chain,
    build_deep_sea,
    build_random_walk,
    build_riverswim,
    build_startup,
)
from tabrl.catalog.games import build_gambler, build_tic_tac_toe
from tabrl.catalog.grids import build_changing_maze, build_cliff, build_grid_4x3
from tabrl.catalog.operations import build_car_rental, build_forest, build_inventory
from tabrl.model.mdp import MDP

PROBLEMS: dict[str, Callable[..., MDP]] = {
    "grid-4x3": build_grid_4x3,
    "cliff": build_cliff,
    "changing-maze": build_changing_maze,
    "startup": build_startup,
    "chain": build_chain,
    "random-walk": build_random_walk,
    "riverswim": build_riverswim,
    "deep-sea": build_deep_sea,
    "forest": build_forest,
    "inventory": build_inventory,
    "car-rental": build_car_rental,
    "gambler": build_gambler,
    "tic-tac-toe": build_tic_tac_toe,
}
