"""A # that could be a comment or a label is an error."""

import pytest

from tabrl import InputError
from tests.formats.tables.samples import ROWS, format_lines


def test_comment_after_a_label_is_an_error(read_rows):
    with pytest.raises(InputError, match="'b # old' looks like the label 'b' and a comment"):
        read_rows("reward,state,action,next_state\n1,a,x,b # old\n2,b,x,room # 5\n")


def test_commented_row_without_a_space_is_an_error(read_rows):
    with pytest.raises(InputError, match="line 3: '#2' could start a comment"):
        read_rows("\n".join(format_lines(["1", "#2", "3"], True, ",")))


def test_labels_may_start_with_a_hash(read_rows):
    assert read_rows("\n".join(format_lines(["#1", "#2", "#3"], True, ","))) == ROWS
    content = 'state,action,next_state,reward\n#1,# x,2,1\n2,y,#1,2\n"# 3","a\nb",5" pipe,3\n'
    expected = [("#1", "# x", "2", 1), ("2", "y", "#1", 2), ("# 3", "a\nb", '5" pipe', 3)]
    assert read_rows(content) == expected
