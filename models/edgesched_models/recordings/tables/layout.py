"""Working out from a file's first lines how its table is laid out."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from edgesched.errors import InputError
from edgesched_models.recordings.tables.cells import DECIMAL, EMPTY, GROUPED_BY
from edgesched_models.recordings.tables.header import Header, find_header

_SEPARATORS = ("\t", ";", "|", ",", " ")  # on a tie the earlier wins, as commas and spaces also occur within cells
_WORD_OR_TIME = re.compile(r"[^\W\deE]|:")


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str | None  # None if the first lines do not show it
    header: Header
    repetitive: list[int]  # the places of columns that hold the same few words again and again


def find_layout(lines: list[str], source: str, separator: str | None, decimal: str | None) -> Layout:
    """The separator and the decimal mark are found if they are not given."""
    try:
        splits = {each: _split(lines, each) for each in separator or _SEPARATORS}
    except csv.Error as error:
        raise InputError(f"{source}: is not a table ({error}). Export it as CSV.") from None
    separator = max(splits, key=lambda each: _agreement(splits[each], each))
    rows = splits[separator]
    width, _ = _usual_width(rows)
    if sum(len(row) == 1 for row in splits.get(",", ())) > 2 and sum(len(row) > 1 for row in rows) <= 1:
        separator, rows, width = "\t", _split(lines, "\t"), 1  # one column, whose name may hold anything
    if not width:
        raise InputError(f"{source}: has no table. Export the log as CSV, with a header row.")
    header = find_header(rows, width)
    body = rows[len(header.above) :]
    if (decimal := decimal or _decimal_mark(body, separator)) is None:
        _check_points(body, width, source)
    return Layout(separator, decimal, header, _repetitive(body, width))


def _check_points(body: list[list[str]], width: int, source: str) -> None:
    """Among whole numbers in the hundreds, 1.016 is likely a thousand and sixteen."""
    for cells in zip(*(row for row in body if len(row) == width), strict=True):
        pointed = [cell for cell in cells if GROUPED_BY["."].fullmatch(cell)]
        whole = [int(cell) for cell in cells if cell.isdecimal() and len(cell) <= 3]
        if pointed and max(whole, default=0) > max(99, *(10 * int(cell.partition(".")[0]) for cell in pointed)):
            raise InputError(
                f"{source}: the point in {pointed[0]!r} may mark decimals or thousands. "
                'Give --decimal "." or --decimal ",".'
            )


def _repetitive(body: list[list[str]], width: int) -> list[int]:
    columns = map(set, zip(*(row for row in body if len(row) == width), strict=True))
    few = ((place, cells) for place, cells in enumerate(columns) if 3 * len(cells) < len(body))
    return [place for place, cells in few if all(map(_WORD_OR_TIME.search, cells)) and cells.isdisjoint(EMPTY)]


def _split(lines: list[str], separator: str) -> list[list[str]]:
    reader = csv.reader(
        map(str.strip, lines) if separator == " " else lines, delimiter=separator, skipinitialspace=True
    )
    return [[cell.strip() for cell in row] for row in reader]


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest count of fields, above one, and how many rows have it."""
    widths = Counter(len(row) for row in reversed(rows) if len(row) > 1 and any(row))
    return widths.most_common(1)[0] if widths else (0, 0)


def _agreement(rows: list[list[str]], separator: str) -> float:
    """Most rows of a table have fields. Spaces count for little, as dates and titles hold them too."""
    split = sum(len(row) > 1 for row in rows) + _usual_width(rows)[1]
    return split / {" ": 4, ",": 1.5}.get(separator, 1)


def _decimal_mark(body: list[list[str]], separator: str) -> str | None:
    """The mark of the most numbers that can be read only one way, unlike 1,234 or 1.234."""
    cells = [re.sub(r"[\s'\u2019]", "", cell) for row in body for cell in row]
    votes = {
        mark: sum(bool(pattern.fullmatch(cell)) and not GROUPED_BY[mark].fullmatch(cell) for cell in cells)
        for mark, pattern in DECIMAL.items()
    }
    if any(votes.values()):
        return "," if votes[","] > votes["."] else "."
    if separator == ";" and any(map(DECIMAL[","].fullmatch, cells)):
        return ","
    return None
