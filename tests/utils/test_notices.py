"""A notice is attributed to the line that called tabrl."""

import pytest

import tabrl
from tabrl import Notice


def test_notice_has_the_file_name_of_the_caller():
    table = {"state": ["a"], "action": ["go"], "next_state": ["b"], "reward": [1], "extra": [0]}
    with pytest.warns(Notice) as notices:
        tabrl.load(table)
    assert [notice.filename for notice in notices] == [__file__]
