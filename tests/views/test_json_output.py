import numpy as np
import polars as pl

from tabrl.views.json_output import dump_json, encode_frame, encode_numbers


def test_nonfinite_numbers_become_strings_and_null():
    matrix = [[1.5, np.inf], [-np.inf, np.nan]]
    assert dump_json({"a": encode_numbers(matrix)}) == '{"a": [[1.5, "inf"], ["-inf", null]]}'
    assert encode_numbers(-np.inf) == "-inf"
    assert encode_numbers(None) is None


def test_frame_floats_are_encoded_and_other_cells_kept():
    frame = pl.DataFrame({"count": [1, 2, None], "score": [np.inf, np.nan, 0.5]})
    assert dump_json({"rows": encode_frame(frame)}) == (
        '{"rows": [{"count": 1, "score": "inf"}, {"count": 2, "score": null}, '
        '{"count": null, "score": 0.5}]}'
    )
