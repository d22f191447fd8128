"""Write small workbooks, including cells that no library writes on request."""

import io
import zipfile
from xml.sax.saxutils import escape

import xlsxwriter


class OdsCellXml(str):
    """A cell of an .ods file, given as its XML."""


def create_xlsx(rows, edit_sheet=lambda book, sheet: None):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        sheet = book.add_worksheet()
        for row_index, cells in enumerate(rows):
            sheet.write_row(row_index, 0, cells)
        edit_sheet(book, sheet)
    return buffer.getvalue()


def create_ods(rows):
    prefix = "urn:oasis:names:tc:opendocument:xmlns"
    body = "".join(
        f"<table:table-row>{''.join(map(_format_ods_cell, cells))}</table:table-row>"
        for cells in rows
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr(
            "META-INF/manifest.xml", f'<manifest:manifest xmlns:manifest="{prefix}:manifest:1.0"/>'
        )
        archive.writestr(
            "content.xml",
            f'<office:document-content xmlns:office="{prefix}:office:1.0" '
            f'xmlns:table="{prefix}:table:1.0" xmlns:text="{prefix}:text:1.0" '
            'xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0">'
            f'<office:body><office:spreadsheet><table:table table:name="Sheet1">{body}'
            "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return buffer.getvalue()


def _format_ods_cell(cell):
    if isinstance(cell, OdsCellXml):
        return cell
    if cell is None:
        return "<table:table-cell/>"
    if isinstance(cell, str):
        text = f"<text:p>{escape(cell)}</text:p>"
        return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'
    return f'<table:table-cell office:value-type="float" office:value="{cell!r}"/>'
