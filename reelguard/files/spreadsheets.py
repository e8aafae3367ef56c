"""Reads CSV files that people made, and writes ones that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from reelguard.errors import InvalidError

# It makes Excel read the file as UTF-8.
BYTE_ORDER_MARK = "\ufeff"
_FORMULA = re.compile(r'(\A|[;\t\r\n])(?=[ "]{0,64}[=+\-@\uff1d\uff0b\uff0d\uff20])')

Row = list[str]


def read_rows(data: bytes, name: str, is_header: Callable[[Row], object]) -> list[tuple[int, Row]]:
    """The rows that aren't blank, with their line numbers."""
    try:
        text = re.sub(r"(?i)\Asep=.", "", data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InvalidError("invalid_data", f"{name} must be saved as CSV, in UTF-8.") from None

    def split(delimiter: str) -> list[tuple[int, Row]]:
        lines = io.StringIO(text, newline=None)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        cells = ([cell.strip() for cell in row] for row in reader)
        return [(reader.line_num, row) for row in cells if any(row)]

    def fitness(rows: list[tuple[int, Row]]) -> tuple[int, int]:
        width = max((len(row) for _, row in rows[:20] if is_header(row)), default=0)
        splits = sum(len(row) > 1 for _, row in rows)
        # Under a header of one column, a comma is part of its cell.
        return width, -splits if width == 1 else splits

    try:
        # The delimiter is the one that gives a header, or else splits the most rows.
        rows = max(map(split, ",;\t|"), key=fitness)
    except csv.Error as error:
        raise InvalidError("invalid_data", f"{name} is not a CSV: {error}") from None
    if text.count('"') % 2 and rows and "\n" in "".join(rows[-1][1]):
        raise InvalidError("invalid_data", f"{name} has a quote that is never closed.")
    return rows


def heading(cell: str) -> str:
    """`Video URL`, `videoUrl` and `video-url` are all `video_url`."""
    return re.sub(r"[\s_-]+|(?<=[a-z])(?=[A-Z])", "_", cell).lower()


def find_columns(row: Row, headings: Mapping[str, Sequence[str]]) -> dict[str, list[int]]:
    """For each name, the columns that match its first pattern that has any match."""
    return {
        name: found
        for name, patterns in headings.items()
        for pattern in reversed(patterns)
        if (found := [n for n, cell in enumerate(row) if re.fullmatch(pattern, heading(cell))])
    }


def one_each(columns: Mapping[str, list[int]], header: Row, where: str) -> dict[str, int]:
    """Refuses to choose between two columns that could be the same thing."""
    for name, found in columns.items():
        if len(found) > 1:
            names = " or ".join(repr(header[n]) for n in found)
            message = f"{where}: the {name} could be in {names}. Keep only one of them."
            raise InvalidError("invalid_data", message)
    return {name: found[0] for name, found in columns.items()}


def csv_line(cells: Iterable[object]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    texts = ("" if cell is None else str(cell) for cell in cells)
    line = io.StringIO()
    # Without quotes, a semicolon would start a new cell in locales where it is the separator.
    writer = csv.writer(line, quoting=csv.QUOTE_ALL)
    writer.writerow(_FORMULA.sub(r"\1'", text) for text in texts)
    return line.getvalue()
