"""Read numbers and tables back from what a command prints."""

import re

NUMBER_PATTERN = r"-?(?:inf|\d+(?:\.\d+)?(?:e[-+]\d+)?)"


def parse_numbers(output, label):
    """The numbers that follow `label` on its line, except for the 95 of "95% interval"."""
    (line,) = (line for line in output.splitlines() if label in line)
    text = line.partition(label)[2].replace("95% interval", "")
    return [float(number) for number in re.findall(NUMBER_PATTERN, text)]


def parse_tables(output):
    """Each table as header → cells. The labels must be ASCII, so that offsets are columns."""
    tables = []
    for block in output.split("\n\n"):
        lines = [line for line in block.splitlines() if not line.startswith("... and")]
        for index, line in enumerate(lines):
            if line.startswith("─"):
                spans = [slice(*rule.span()) for rule in re.finditer("─+", line)]
                header = lines[index - 1]
                rows = lines[index + 1 :]
                tables.append(
                    {header[span].strip(): [row[span].strip() for row in rows] for span in spans}
                )
    return tables


def parse_floats(cells):
    return [float(cell) for cell in cells]
