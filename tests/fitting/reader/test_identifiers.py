"""Labels of subjects, stimuli and choices."""

import polars as pl
import pytest

import tabrl
from tabrl import InputError
from tests.fitting.helpers import (
    IGNORE_UNUSED_COLUMNS,
    UNIT_MODEL,
    fit_nll,
    replace_rows,
    simulate_parts,
    simulate_subject,
)

pytestmark = IGNORE_UNUSED_COLUMNS


@pytest.mark.parametrize("spelling", ["Right", "right\0", "\x1b[1mright\x1b[0m", "rigth"])
@pytest.mark.parametrize("name", ["choice", "cue"])
def test_misspelled_label_is_not_a_new_arm_or_cue(name, spelling):
    frame = simulate_subject(cue_count=2).drop("best")
    frame = frame.with_columns(pl.col(name).replace_strict({0: "right", 1: "left", 2: "right"}))
    with pytest.raises(InputError, match="lookalikes="):
        fit_nll(replace_rows(frame, [4], **{name: spelling}), stimulus="cue")


def test_footer_is_not_a_subject(tmp_path):
    (tmp_path / "c.csv").write_text(simulate_parts("id", "ab")[:, ::-1].write_csv() + "Exported\n")
    with pytest.raises(InputError, match="row 242"):
        fit_nll(tmp_path / "c.csv", subject="id", ignore="trial")


def test_row_of_totals_is_not_a_subject():
    sheet = pl.DataFrame({"subject": ["a", "a", "Total"], "choice": [1, 2, 3], "reward": [1, 1, 2]})
    with pytest.raises(tabrl.InputError, match="'Total' marks a summary"):
        tabrl.fit(sheet, UNIT_MODEL)
