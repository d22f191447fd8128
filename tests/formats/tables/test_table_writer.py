"""Written labels are neither formulas nor comments."""

import zipfile

import pytest

import tabrl
from tabrl import MDP


def test_labels_are_never_written_as_formulas(tmp_path):
    mdp = MDP.from_outcomes([("=1+1", "@sum", "-5", 1)])
    tabrl.save(mdp, tmp_path / "m.csv")
    assert (tmp_path / "m.csv").read_text().splitlines()[1].startswith("'=1+1,'@sum,-5,")
    tabrl.save(mdp, tmp_path / "m.xlsx")
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "m.xlsx").read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_labels_that_resemble_comments_are_read_back(tmp_path, suffix):
    states = ["#a", "# a", "#", "a"]
    tabrl.save(
        MDP.from_outcomes([(state, "go", "a", 1) for state in states]), tmp_path / f"m{suffix}"
    )
    assert list(tabrl.load(tmp_path / f"m{suffix}").states) == states
