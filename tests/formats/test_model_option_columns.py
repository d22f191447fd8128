"""A table stores the start, discount and other options of a model."""

import pandas as pd
import pytest

import tabrl
from tabrl import InputError, Notice
from tests.formats.samples import TABLE_SUFFIXES, create_random_model


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_converted_cliff_walking_keeps_its_start_and_discount(command, suffix):
    command(f"convert CliffWalking-v1 cliff{suffix} --discount 1")
    assert command(f"solve cliff{suffix} --json")["start_value"] == pytest.approx(-13)


def test_saved_table_can_be_edited_in_pandas(tmp_path):
    mdp = create_random_model(1)
    path = tmp_path / "model.csv"
    tabrl.save(mdp, path)
    frame = pd.read_csv(path).sample(frac=1, random_state=0)
    assert tabrl.solve(tabrl.load(frame)).start_value == pytest.approx(tabrl.solve(mdp).start_value)
    assert tabrl.load(frame, discount=0.25, start="a").discount == 0.25
    for column in ("model_discount", "model_start_probability"):
        edited = frame.copy()
        edited.loc[0, column] = 0.125
        with pytest.raises(InputError, match=f"column '{column}'.*differs"):
            tabrl.load(edited)


def test_columns_named_start_and_discount_are_not_options():
    table = {"state": ["a"], "action": ["go"], "next_state": ["b"], "reward": [1]}
    with pytest.warns(Notice, match="not used: 'start', 'discount'"):
        mdp = tabrl.load(table | {"start": ["2024-01-01"], "discount": [0.2]})
    assert (mdp.has_start, mdp.discount) == (False, None)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["model_discont"], "meant to be 'model_discount'.*correct its name"),
        (["model_discount", "Model Discount"], "could both be the model discount. Remove"),
    ],
)
def test_error_about_an_option_column_suggests_no_keyword(names, message):
    table = {"state": ["a"], "action": ["go"], "next_state": ["b"], "reward": [1]}
    with pytest.raises(InputError, match=message):
        tabrl.load(table | {name: [0.5] for name in names})
