"""CSV files: those that people save or type, and those that they will open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping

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

    def merit(rows: list[tuple[int, Row]]) -> tuple[int, int]:
        width = next((len(row) for _, row in rows[:20] if is_header(row)), 0)
        splits = sum(len(row) > 1 for _, row in rows)
        # Under a header of one column, a comma is part of its cell.
        return width, -splits if width == 1 else splits

    try:
        # The delimiter is the one that gives a header, or else splits the most rows.
        rows = max(map(split, ",;\t|"), key=merit)
    except csv.Error as error:
        raise InvalidError("invalid_data", f"{name} is not a CSV: {error}") from None
    if text.count('"') % 2 and rows and "\n" in "".join(rows[-1][1]):
        raise InvalidError("invalid_data", f"{name} has a quote that is never closed.")
    return rows


def find_columns(row: Row, headings: Mapping[str, str]) -> dict[str, int]:
    """The first cell that matches each heading's pattern."""
    return {
        name: index
        for name, pattern in headings.items()
        for index, cell in reversed(list(enumerate(row)))
        if re.fullmatch(pattern, cell.lower())
    }


def csv_line(cells: Iterable[object]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    texts = ("" if cell is None else str(cell) for cell in cells)
    line = io.StringIO()
    # Quoted, or where the list separator is a semicolon one inside a cell would start another.
    writer = csv.writer(line, quoting=csv.QUOTE_ALL)
    writer.writerow(_FORMULA.sub(r"\1'", text) for text in texts)
    return line.getvalue()
