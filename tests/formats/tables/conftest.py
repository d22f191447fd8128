"""The fixture through which the tests of the table reader call it."""

import pytest

from tabrl.formats.tables.column_matching import ColumnSchema
from tabrl.formats.tables.table_reader import open_table
from tests.formats.tables.samples import ROLES


@pytest.fixture
def read_rows(write_file):
    """Return a function from file content or a table object to its rows.

    The columns `id` and `note` may be unused without a notice.
    """

    def read(source, header=None, **selected_columns):
        source = write_file(source) if isinstance(source, str | bytes) else source
        default_names = {role: role.replace("_", "") for role in ROLES}
        schema = ColumnSchema(
            default_names, ROLES[:3], selected_columns, unreported_names=("id", "note")
        )
        with open_table(source, schema, ("reward",), header=header) as table:
            columns = []
            for role in ROLES[:3]:
                labels, (codes,) = table.read_labels(role, role)
                columns.append([labels[code] for code in codes.tolist()])
            return list(zip(*columns, table.read_numbers("reward").tolist(), strict=True))

    return read
