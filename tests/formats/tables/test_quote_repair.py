"""Comments are skipped, and stray quotes lose no row."""

import csv
import io
import random

import pytest

from tabrl import InputError
from tests.formats.tables.samples import DELIMITERS, ROLES, ROWS, format_lines


@pytest.mark.parametrize("delimiter", DELIMITERS)
@pytest.mark.parametrize("is_note_first", [True, False])
def test_comments_are_skipped(read_rows, delimiter, is_note_first):
    lines = format_lines("123", is_note_first, delimiter)
    comments = [
        f"# {lines[1]}",
        f"  # {lines[2]}",
        '# the 5" pipe',
        delimiter.join(["# a", '"b', *"cdefgh"]),
        "#remark",
        '"# saved by a spreadsheet, so quoted"' + delimiter * 4,
    ]
    for comment in comments:
        for index in (1, 2, 4):
            content = "\r\n".join([*lines[:index], comment, *lines[index:]])
            assert read_rows(content) == ROWS, content
    reordered_header = delimiter.join(reversed(lines[0].split(delimiter)))
    assert read_rows("\n".join([f"# {reordered_header}", *lines])) == ROWS
    savetxt_lines = format_lines("123", False, delimiter)  # NumPy comments its header out.
    assert read_rows("# " + "\n".join(savetxt_lines)) == ROWS


@pytest.mark.parametrize("delimiter", DELIMITERS)
@pytest.mark.parametrize("is_note_first", [True, False])
def test_quotes_in_notes_lose_no_row(read_rows, delimiter, is_note_first):
    for notes in [
        ("ok", '"', '"'),
        ('"', "ok", '"'),
        ('"', '"', '"'),
        ("ok", '"', "ok"),
        ('5"', "ok", '6"'),
        ('"unclosed', "ok", "ok"),
        ('"a"b', '""', '"a ""b"""'),
        ('"two\nlines"', '"\n# not a comment\n"', f'"and\n{delimiter.join("abcde")}"'),
    ]:
        for newline in ("\n", "\r\n"):
            content = newline.join(format_lines(notes, is_note_first, delimiter))
            assert read_rows(content) == ROWS, content


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('a,x,b,1,"about\nb,x,c,2,\nc,y,a,4,5"\n', "line 2: a quote opens here and closes 2"),
        ('a,x,b,1\n",y,c,2\n",z,a,4\n', "line 3: .*column 'state'.*ditto mark"),
        ('a,x,b,1\nb,"""",c,2\n', "row 3, column 'action'.*ditto mark"),
        ('a,x,b,1\nb,x,"c,2\n', "line 3: .*column 'next_state'.*not closed"),
        ("a,x,#N/A,1\n", "row 2, column 'next_state': '#N/A' is a spreadsheet error"),
        ("a,x,b,1\n#a,cheat,b,100\n", "line 3: '#a' could start a comment or be a label"),
        ("a,x,b,1\n#old,x,b,100\n", "line 3: '#old' could start a comment"),
        ("1,x,2,1\n#2,x,1,100\n", "line 3: '#2' could start a comment"),
        ("a,x,# 2,1\n# 2,x,a,2\n", "'# 2' would be a comment, but the table has that label"),
        ("a,x,b,1,,,7\n", "row 2: there are more cells"),
        ("# remark\n\na,x,b,1\n# remark\nb,x,c,oops\n", "row 6, column 'reward'"),
    ],
)
def test_ambiguous_quotes_and_comments_are_errors(read_rows, body, message):
    with pytest.raises(InputError, match=message):
        read_rows("state,action,next_state,reward,note\n" + body)


@pytest.mark.parametrize("line", ['",{},"', '"about,{},5"'])
def test_two_quotes_in_one_row_do_not_enclose_it(read_rows, line):
    rows = [line.format(",".join(map(str, row))) for row in ROWS]
    assert read_rows("\n".join([f"id,{','.join(ROLES)},note", *rows])) == ROWS


def test_quote_in_a_comment_does_not_close_one_in_a_row(read_rows):
    lines = format_lines(["ok", '"', "ok"], True, ",")
    assert read_rows("\n".join([*lines[:3], '# 5",a,cheat,b,100', lines[3]])) == ROWS


def test_valid_csv_is_read_as_the_csv_module_reads_it(read_rows):
    generator = random.Random(0)

    def draw_text():
        return "k" + "".join(generator.choices('a,;"\n# ', k=generator.randrange(5))) + "z"

    for quoting in [csv.QUOTE_MINIMAL, csv.QUOTE_ALL] * 10:
        rows = [
            (draw_text(), draw_text(), draw_text(), float(reward), draw_text())
            for reward in range(8)
        ]
        buffer = io.StringIO()
        csv.writer(buffer, quoting=quoting).writerows([(*ROLES, "note"), *rows])
        assert read_rows(buffer.getvalue()) == [row[:4] for row in rows]
