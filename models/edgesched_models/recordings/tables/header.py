"""Finding the names of a table's columns among its first rows."""

import re
from dataclasses import dataclass
from itertools import accumulate, takewhile

from edgesched_models.recordings.tables.cells import EMPTY
from edgesched_models.recordings.tables.table import numbered

Row = list[str]

_MOST_TITLE_ROWS = 100
_MOST_UNIT_ROWS = 3
_DATA = re.compile(r"[-+\u2212(]?[.,]?\d[\d\s.,:/+'\u2019\u2212eETZ)-]*( ?[AP]M| UTC)?")  # a number, date or time
_TIME_WORD = re.compile(r"(date|time|date.?time|timestamp)\b(?! ?(zone|format))", re.IGNORECASE)
_PREAMBLE = ("#group", "#datatype", "#default", "TOA5")  # InfluxDB's and Campbell's, which are as wide as a header


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]  # one for each field of a data row; "" where there is none
    above: list[Row]  # all the rows above the data: titles, names and units
    notes: list[str]


def find_header(rows: list[Row], width: int) -> Header:
    at = max(range(min(len(rows), _MOST_TITLE_ROWS)), key=lambda row: _merit(rows, row, width))
    if not _name_count(rows[at], width) or _is_data(rows[at], rows[at + 1 :]):
        return _no_header(rows, width)
    body = rows[at + 1 :]
    below = list(takewhile(lambda row: _is_units(row, body), body))
    below = below if len(below) <= _MOST_UNIT_ROWS and len(below) < len(body) else []
    first, last = _name_rows(rows, at, len(below), width)
    names = _names(_joined(rows[first : last + 1], width) if last > first else rows[at], body[len(below) :], width)
    above = rows[: at + 1 + len(below)]
    return Header(names, above, _skipped([row for row in range(len(above)) if not first <= row <= last], rows))


def _no_header(rows: list[Row], width: int) -> Header:
    first = next((at for at, row in enumerate(rows) if len(row) >= width and any(map(_DATA.fullmatch, row))), 0)
    note = "has no header, so its columns go by --columns, or else column1, column2 and so on"
    return Header(tuple(numbered(width)), rows[:first], [note, *_skipped(list(range(first)), rows)])


def _skipped(places: list[int], rows: list[Row]) -> list[str]:
    lines = [str(place + 1) for place in places if any(rows[place])]
    return [f"skipped line{'s' * (len(lines) > 1)} {', '.join(lines)}, above the data"] if lines else []


def _merit(rows: list[Row], at: int, width: int) -> tuple[int, bool]:
    """The header has the most different names. In a narrow table, "Site,Creek" above it may have as many."""
    pairs = (pair for row in rows[at + 1 : at + 2 + _MOST_UNIT_ROWS] for pair in zip(rows[at], row, strict=False))
    return _name_count(rows[at], width), any(_TIME_WORD.match(name) and _DATA.fullmatch(cell) for name, cell in pairs)


def _name_count(row: Row, width: int) -> int:
    if len(row) < min(width, 2) or row[0] in _PREAMBLE or (sum(map(bool, row)) > width + 1 and len(row) > 2 * width):
        return 0
    return len({cell for cell in row[:width] if cell not in EMPTY and not _DATA.fullmatch(cell)})


def _is_data(row: Row, body: list[Row]) -> bool:
    """Whether the best row for a header is like the others: it has a time or a decimal, or its words come again."""
    if any(_DATA.fullmatch(cell) and re.search(r"\d[-/:]\d+[-/:]\d", cell) for cell in row):
        return True
    numbers = [cell for cell in row if _DATA.fullmatch(cell)]
    return bool(numbers) and (_comes_again(row, body) or 2 * sum(not each.isdecimal() for each in numbers) >= len(row))


def _comes_again(row: Row, body: list[Row]) -> bool:
    """Whether each of its words is also in that column of a row of data."""
    words = [(place, cell) for place, cell in enumerate(row) if cell not in EMPTY and not _DATA.fullmatch(cell)]
    data = [other for other in body if any(map(_DATA.fullmatch, other))]
    return all(any(other[place : place + 1] == [word] for other in data) for place, word in words)


def _is_units(row: Row, body: list[Row]) -> bool:
    """Whether it has no data, but words above columns of data, and none that a row of data has."""
    if not any(row) or any(map(_DATA.fullmatch, row)):
        return not any(row)
    words = {(place, cell) for place, cell in enumerate(row) if cell not in EMPTY}
    below = {pair for other in body if any(map(_DATA.fullmatch, other)) for pair in enumerate(other)}
    places = {place for place, cell in below if _DATA.fullmatch(cell)}
    return words.isdisjoint(below) and any(place in places for place, _ in words)


def _name_rows(rows: list[Row], at: int, below: int, width: int) -> tuple[int, int]:
    """The first and last row of names. Another counts if one alone repeats a name, or leaves the time unnamed."""
    repeats = _repeats(rows[at])
    upper = rows[at - 1] if at else []
    is_upper = len(upper) >= width - 1 and any(upper[1:]) and upper[0] not in _PREAMBLE
    if is_upper and (repeats or (not upper[0] and len(set(filter(None, upper))) > 1)):
        return at - 1, at + (below if not rows[at][0] else 0)
    if below and (
        repeats or (not rows[at][0] and any(row[:1] != [""] for row in rows[at + 1 : at + 1 + below] if row))
    ):
        return at, at + below
    return at, at


def _joined(rows: list[Row], width: int) -> Row:
    """Each column's names, top to bottom. If some are alike, an upper name spans the empty cells to its right."""
    top, *others = ([*row, *[""] * width][:width] for row in rows)
    for upper in (top, list(accumulate(top, _or_left))):
        names = [" ".join(dict.fromkeys(filter(None, cells))) for cells in zip(upper, *others, strict=True)]
        spans = upper is top and sum(map(bool, top)) * 2 <= width and _repeats(others[0])
        if not (_repeats(names) or spans):
            break
    return names


def _or_left(left: str, cell: str) -> str:
    return cell or left


def _repeats(row: Row) -> bool:
    named = [cell for cell in row if cell]
    return len(set(named)) < len(named)


def _names(header: Row, body: list[Row], width: int) -> tuple[str, ...]:
    header = [header[0].lstrip("# "), *header[1:]]
    if not header[0] and len(header) == width + 1:  # "# time flow", split at its spaces
        del header[0]
    while len(header) > 1 and not header[-1]:
        header.pop()
    used = max((place + 1 for row in body if len(row) == width for place, cell in enumerate(row) if cell), default=0)
    firsts = [row[0] for row in body if len(row) == width and any(row)]
    if used == len(header) + 1 and header[0] and len(set(firsts)) == len(firsts):  # R gives row names no header field
        header = ["", *header]
    return (*header, *[""] * (width - len(header)))
