"""A log as CSV: one row for each step."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from edgesched.logs.reader import Entry, Log
from edgesched.storage.files import replacing
from edgesched_train.run_report.history import History, kind_of

_NUMBERS = ("step", "cost", "entropy", "map_probability")
_LISTS = ("sensors", "flags", "alarms")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HALF_CHARACTERS = "backslashreplace"  # JSON can spell a lone surrogate, which UTF-8 cannot


def _cell(value: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{value}" if _FORMULA.match(value) else value


def _columns(history: History) -> Iterator[str]:
    """In the order of `_cells`."""
    yield from ("time", "model", "source", "control", *_NUMBERS, *_LISTS)
    yield from (f"reading:{name}" for name in history.sensors)
    yield from (f"map:{name}" for name in history.variables)
    yield from (f"p:{name}={value}" for name, values in history.variables.items() for value in values)
    if history.has_truth:
        yield from (f"truth:{name}" for name in history.variables)


def _by_name(values: object, names: Any) -> list[object]:
    return list(map(values.get, names)) if isinstance(values, dict) else [None] * len(names)


def _cells(history: History, header: Entry, entry: Entry) -> list[object]:
    cells = [entry["time"], header.get("model"), header.get("source"), entry.get("control"), *map(entry.get, _NUMBERS)]
    cells += [";".join(entry.get(key, ())) for key in _LISTS]
    cells += _by_name(entry["readings"], history.sensors)
    cells += _by_name(entry.get("map_state"), history.variables)
    for name in history.variables:
        cells += entry["marginals"][name]
    if history.has_truth:
        cells += _by_name(entry.get("truth"), history.variables)
    return [_cell(cell) if type(cell) is str else cell for cell in cells]


def write_csv(path: Path, log: Log, histories: list[History]) -> None:
    """The columns are those of all the models in the log."""
    kinds = {kind_of(history.header): (history, list(_columns(history))) for history in histories}
    columns = list(dict.fromkeys(column for _, own in kinds.values() for column in own))
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8", errors=_HALF_CHARACTERS) as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        current = None
        for header, entry in log:
            if header is not current:
                current = header
                history, own = kinds.get(kind_of(header), (None, columns))
                is_in_order = own == columns
            if history is not None and history.row(entry) is not None:
                cells = _cells(history, header, entry)
                writer.writerow(cells if is_in_order else _by_name(dict(zip(own, cells, strict=True)), columns))
