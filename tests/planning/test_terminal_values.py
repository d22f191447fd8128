"""`terminal_values` must give one number per state."""

import pandas as pd
import pytest

import tabrl
from tabrl import InputError


def test_a_result_or_a_repeated_state_is_rejected():
    mdp = tabrl.load("forest")
    with pytest.raises(InputError, match="not a result"):
        tabrl.solve(mdp, horizon=1, terminal_values=tabrl.solve(mdp))
    with pytest.raises(InputError, match="state 0 twice"):
        tabrl.solve(mdp, horizon=1, terminal_values=pd.Series([1, 2, 3], [1, 0, 0]))
