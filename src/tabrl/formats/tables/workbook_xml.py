"""Read what Calamine does not report about a sheet from the XML of an .xlsx or .ods file.

Calamine returns an empty cell for a formula with no stored value. For an .ods file it also returns
an empty cell for an error, and omits merged ranges.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree

from xlsxwriter.utility import xl_cell_to_rowcol

from tabrl.errors import InputError

Address = tuple[int, int]  # row and column, from 0
CellRange = tuple[Address, Address]

_UNCALCULATED_FORMULA = (
    "a formula with no stored value. Recalculate and save the file in a spreadsheet program"
)
_TABLE_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# Parsing XML is slow, so it is skipped for a file that does not match these.
_XLSX_FORMULA_TAG = re.compile(rb"[<:]f[\s/>]")
_ODS_DETAIL_ATTRIBUTE = re.compile(rb':formula=|:number-rows-spanned=|value-type="error"')


@dataclass
class SheetDetails:
    invalid_cells: dict[Address, str] = field(default_factory=dict)  # with a description of each
    merged_ranges: list[CellRange] = field(default_factory=list)


def is_ods(data: bytes) -> bool:
    return "content.xml" in _list_parts(data)


def read_sheet_details(source_name: str, data: bytes, sheet_name: str) -> SheetDetails:
    try:
        if is_ods(data):
            return _read_ods_details(zipfile.ZipFile(io.BytesIO(data)), sheet_name)
        if "xl/workbook.xml" in _list_parts(data):
            return _read_xlsx_details(zipfile.ZipFile(io.BytesIO(data)), sheet_name)
    except (zipfile.BadZipFile, ElementTree.ParseError, KeyError, ValueError) as error:
        raise InputError(f"{source_name} cannot be read as a workbook: {error}") from None
    return SheetDetails()  # The binary formats store a value with every formula.


def _list_parts(data: bytes) -> list[str]:
    """The names of the members of a ZIP container."""
    file = io.BytesIO(data)
    return zipfile.ZipFile(file).namelist() if zipfile.is_zipfile(file) else []


def _read_xlsx_details(archive: zipfile.ZipFile, sheet_name: str) -> SheetDetails:
    workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    content = archive.read(_find_sheet_part(archive, workbook, sheet_name))
    if not _XLSX_FORMULA_TAG.search(content):
        return SheetDetails()
    values = dict(_iterate_xlsx_formulas(content))
    # XlsxWriter, and so pandas and Polars, store 0 for every formula and request recalculation.
    requests_recalculation = any(
        properties.get("fullCalcOnLoad") in ("1", "true")
        for properties in workbook.iterfind("{*}calcPr")
    )
    has_placeholders = requests_recalculation and set(values.values()) <= {"0", None}
    return SheetDetails(
        {
            address: _UNCALCULATED_FORMULA
            for address, value in values.items()
            if value is None or has_placeholders
        }
    )


def _find_sheet_part(
    archive: zipfile.ZipFile, workbook: ElementTree.Element, sheet_name: str
) -> str:
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {item.get("Id"): item.attrib["Target"] for item in relationships}
    relationship_ids = {
        sheet.get("name"): value
        for sheet in workbook.iterfind("{*}sheets/{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }
    return posixpath.normpath(posixpath.join("/xl", targets[relationship_ids[sheet_name]]))[1:]


def _iterate_xlsx_formulas(content: bytes) -> Iterator[tuple[Address, str | None]]:
    """Each formula's address and stored value. A row or cell may omit its address, `r`."""
    row_index = -1
    for _, row in ElementTree.iterparse(io.BytesIO(content)):
        if row.tag.rpartition("}")[2] != "row":
            continue
        namespace = row.tag.removesuffix("row")
        row_number = row.get("r")
        row_index = row_index + 1 if row_number is None else int(row_number) - 1
        column_index = -1
        for cell in row:
            address = cell.get("r")
            column_index = xl_cell_to_rowcol(address)[1] if address else column_index + 1
            if cell.find(f"{namespace}f") is not None and cell.get("t") != "inlineStr":
                value = cell.findtext(f"{namespace}v")
                if value == "" and cell.get("t") != "str":  # Only a text result may be empty.
                    value = None
                yield (row_index, column_index), value
        row.clear()


def _read_ods_details(archive: zipfile.ZipFile, sheet_name: str) -> SheetDetails:
    details = SheetDetails()
    content = archive.read("content.xml")
    if not _ODS_DETAIL_ATTRIBUTE.search(content):
        return details
    tables = ElementTree.fromstring(content).iter(f"{_TABLE_NAMESPACE}table")
    table = {table.get(f"{_TABLE_NAMESPACE}name"): table for table in tables}[sheet_name]
    row_index = 0
    for row in table.iter(f"{_TABLE_NAMESPACE}table-row"):
        column_index = 0
        for cell in row:
            address = row_index, column_index
            repeat_count = int(cell.get(f"{_TABLE_NAMESPACE}number-columns-repeated", 1))
            if problem := _describe_invalid_ods_cell(cell):
                for offset in range(repeat_count):
                    details.invalid_cells[row_index, column_index + offset] = problem
            if (row_span := int(cell.get(f"{_TABLE_NAMESPACE}number-rows-spanned", 1))) > 1:
                details.merged_ranges.append((address, (row_index + row_span - 1, column_index)))
            column_index += repeat_count
        row_index += int(row.get(f"{_TABLE_NAMESPACE}number-rows-repeated", 1))
    return details


def _describe_invalid_ods_cell(cell: ElementTree.Element) -> str | None:
    value_types = [value for key, value in cell.items() if key.endswith("}value-type")]
    if "error" in value_types:
        return f"the error {''.join(cell.itertext()).strip()}"
    has_value = bool(value_types) or cell.find("{*}p") is not None
    return (
        _UNCALCULATED_FORMULA
        if f"{_TABLE_NAMESPACE}formula" in cell.attrib and not has_value
        else None
    )
