"""Working out from a file's first lines how its table is laid out."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile

from edgesched.errors import InputError

_SEPARATORS = ("\t", ";", "|", ",", " ")  # on a tie the earlier wins, as commas and spaces also occur within cells
_MOST_TITLE_ROWS = 100
_DATA = re.compile(r"[-+\u2212(]?[.,]?\d[\d\s.,:/+'\u2019\u2212eETZ)-]*")  # a number, date or time
_GROUPED = r"[-+]?[1-9]\d{0,2}(\%s\d{3})+"
GROUPED_BY = {mark: re.compile(_GROUPED % mark + rf"(\{other}\d*)?") for mark, other in (",.", ".,")}
_DECIMAL = {mark: re.compile(rf"[-+]?[\d{other}]*\{mark}\d+([eE][-+]?\d+)?") for mark, other in (",.", ".,")}


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str | None  # None if the first lines do not show it
    names: tuple[str, ...]  # one for each field of a data row; "" where the header has none
    header: int  # its row, counted from 0
    skipped: int  # rows above the data: titles, the header and units


def find_layout(lines: list[str], source: str) -> Layout:
    try:
        splits = {each: _split(lines, each) for each in _SEPARATORS}
    except csv.Error as error:
        raise InputError(f"{source}: is not a table ({error}). Export it as CSV.") from None
    separator = max(_SEPARATORS, key=lambda each: _agreement(splits[each], each))
    rows = splits[separator]
    width, _ = _usual_width(rows)
    if width < 2:
        raise InputError(f"{source}: has no table of two or more columns. Export the log as CSV, with a header row.")
    header = max(range(min(len(rows), _MOST_TITLE_ROWS)), key=lambda row: _name_count(rows[row], width))
    if not _name_count(rows[header], width):
        raise InputError(f"{source}: has no header. Add a first line that names each column.")
    body = rows[header + 1 :]
    units = len(list(takewhile(lambda row: not any(map(_DATA.fullmatch, row)), body)))
    units = units if units <= 3 and units < len(body) else 0
    names = _names(rows[header], body[units:], width)
    return Layout(separator, _decimal_mark(body, separator), names, header, header + 1 + units)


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


def _name_count(row: list[str], width: int) -> int:
    """The header is the first row with the most different names in it."""
    if sum(map(bool, row)) > width + 1 and len(row) > 2 * width:
        return 0
    return len({cell for cell in row[:width] if cell and not _DATA.fullmatch(cell)}) if len(row) > 1 else 0


def _names(header: list[str], body: list[list[str]], width: int) -> tuple[str, ...]:
    header = [header[0].lstrip("# "), *header[1:]]
    while not header[-1]:
        header.pop()
    used = max((place + 1 for row in body if len(row) == width for place, cell in enumerate(row) if cell), default=0)
    firsts = [row[0] for row in body if len(row) == width and any(row)]
    if used == len(header) + 1 and header[0] and len(set(firsts)) == len(firsts):  # R gives row names no header field
        header = ["", *header]
    return (*header, *[""] * (width - len(header)))


def _decimal_mark(body: list[list[str]], separator: str) -> str | None:
    """The mark of the most numbers that can be read only one way, unlike 1,234 or 1.234."""
    cells = [re.sub(r"[\s'\u2019]", "", cell) for row in body for cell in row]
    votes = {
        mark: sum(bool(pattern.fullmatch(cell)) and not GROUPED_BY[mark].fullmatch(cell) for cell in cells)
        for mark, pattern in _DECIMAL.items()
    }
    if any(votes.values()):
        return "," if votes[","] > votes["."] else "."
    if separator == ";" and any(map(_DECIMAL[","].fullmatch, cells)):
        return ","
    return None
