"""A small table, and functions that format it."""

ROLES = "state", "action", "next_state", "reward"
ROWS = [("a", "x", "b", 1.0), ("b", "x", "c", 2.0), ("c", "y", "a", 4.0)]
DELIMITERS = [",", ";", "\t", "|", " "]
COLUMNS_BY_INDEX = {role: index for index, role in enumerate(ROLES)}


def format_lines(notes, is_note_first, delimiter):
    """The header and ROWS, with a column of notes that are written as they are."""
    rows = zip([ROLES, *ROWS], ["note", *notes], strict=True)
    return [
        delimiter.join(map(str, (note, *row) if is_note_first else (*row, note)))
        for row, note in rows
    ]


def create_columns(rewards):
    return {"state": ["a", "b"], "action": ["x", "x"], "next_state": ["b", "c"], "reward": rewards}
