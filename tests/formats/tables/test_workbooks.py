"""Read .xlsx and .ods files."""

import io

import pytest
import xlsxwriter

from tabrl import InputError, Notice
from tests.formats.samples import list_outcomes
from tests.formats.tables.samples import ROLES, ROWS
from tests.formats.tables.workbook_builders import OdsCellXml, create_ods, create_xlsx


def test_sheet_with_the_header_is_read(load_content):
    def create_workbook(*sheet_names):
        buffer = io.BytesIO()
        with xlsxwriter.Workbook(buffer) as book:
            book.add_worksheet("Notes").write(0, 0, "about")
            for name in sheet_names:
                rows = [
                    ["Model"],
                    [],
                    ["s", "a", "sp", "p", "r"],
                    [1, "x", "007", 1 / 3, 1.234],
                    [1, "x", 1, "2/3", "0,5"],
                ]
                sheet = book.add_worksheet(name)
                for row_index, cells in enumerate(rows):
                    sheet.write_row(row_index, 1, cells)
        return buffer.getvalue()

    mdp = load_content(create_workbook("A"), ".xlsx")
    assert (list(mdp.states), mdp.storage.rewards[0]) == (
        ["1", "007"],
        pytest.approx(2.234 / 3, abs=1e-15),
    )
    with pytest.raises(InputError, match="several sheets"):
        load_content(create_workbook("A", "B"), ".xlsx")
    assert list_outcomes(
        load_content(create_workbook("A", "B"), ".xlsx", sheet="B")
    ) == list_outcomes(mdp)


def create_xlsx_with_formula(address, value):
    def add_formula(book, sheet):
        sheet.write_formula(address, "=Z1", None, value)

    return create_xlsx([(*ROLES, "note"), *ROWS], add_formula)


def create_ods_with_cell(xml):
    return create_ods([ROLES, ROWS[0], ("b", "x", OdsCellXml(xml), 2)])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (create_xlsx_with_formula("C3", "#N/A"), "cell C3 has the error #N/A"),
        (create_xlsx_with_formula("D2", "#REF!"), "cell D2 has the error #REF!"),
        (create_xlsx_with_formula("A6", "#SPILL!"), "cell A6 has the error #SPILL!"),
        (create_xlsx_with_formula("B4", ""), "cell B4 has a formula with no stored value"),
        (create_xlsx_with_formula("A5", ""), "cell A5 has a formula with no stored value"),
        (create_xlsx_with_formula("D3", 0), "cell D3 has a formula with no stored value"),
        (
            create_ods_with_cell('<table:table-cell table:formula="of:=1"/>'),
            "cell C3 has a formula",
        ),
        (
            create_ods_with_cell(
                '<table:table-cell table:formula="of:=NA()" office:value-type="string" '
                'office:string-value="" calcext:value-type="error"><text:p>#N/A</text:p>'
                "</table:table-cell>"
            ),
            "cell C3 has the error #N/A",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_workbook_cell_without_a_value_is_an_error(read_rows, content, message):
    with pytest.raises(InputError, match=message):
        read_rows(content)


def test_workbook_formulas_with_values_and_errors_in_unused_columns_are_accepted(read_rows):
    for address, value in [("D3", 2), ("C3", "c"), ("E2", "#DIV/0!"), ("E3", "")]:
        assert read_rows(create_xlsx_with_formula(address, value)) == ROWS


@pytest.mark.parametrize("create_workbook", [create_xlsx, create_ods])
def test_workbook_comments_are_skipped(read_rows, create_workbook):
    rows = [("id", *ROLES), ("# remark",), (1, *ROWS[0]), ("# 2", "a", "cheat", "b", 100)]
    with pytest.warns(Notice, match="start with '# ': 4"):
        assert read_rows(create_workbook(rows)) == ROWS[:1]


def test_merged_ods_cell_counts_in_each_row(read_rows):
    merged = OdsCellXml(
        '<table:table-cell table:number-rows-spanned="2" office:value-type="string">'
        "<text:p>a</text:p></table:table-cell>"
    )
    rows = [ROLES, (merged, "x", "b", 1), (OdsCellXml("<table:covered-table-cell/>"), "y", "c", 2)]
    assert read_rows(create_ods(rows)) == [("a", "x", "b", 1), ("a", "y", "c", 2)]
