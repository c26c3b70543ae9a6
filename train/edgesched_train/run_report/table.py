"""A log as CSV: a row for each step of a lone asset, or for each entry of a site's assets."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from edgesched.logs import by_asset
from edgesched.logs.assets import Entry
from edgesched.logs.lines import SIMULATED
from edgesched.logs.reader import Log
from edgesched.storage.files import replacing
from edgesched_train.run_report.layout import RowLayout

_NUMBERS = ("step", "cost", "entropy", "map_probability")
_LISTS = ("sensors", "flags", "alarms")
_LEADING = ("time", "model", "source", "control", *_NUMBERS, *_LISTS)
_OF_A_NUMBER = {"estimate": "value", "low": "low", "high": "high", "unit": "unit", "last_read": "last_read"}
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HALF_CHARACTERS = "backslashreplace"  # JSON can spell a lone surrogate, which UTF-8 cannot


def is_table(head: bytes) -> bool:
    return head.startswith(",".join(_LEADING).encode())


def _cell(value: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{value}" if _FORMULA.match(value) else value


def _columns(layout: RowLayout, *, has_assets: bool, has_truth: bool) -> Iterator[str]:
    """In the order of `_cells`."""
    yield from (*_LEADING, *["asset"] * has_assets)
    yield from (f"reading:{name}" for name in layout.sensors)
    yield from (f"map:{name}" for name in layout.variables)
    yield from (f"p:{name}={value}" for name, values in layout.values.items() for value in values)
    yield from (f"{column}:{name}" for name in layout.numbers for column in _OF_A_NUMBER)
    if has_truth:
        yield from (f"truth:{name}" for name in (*layout.variables, *layout.numbers))


def _by_name(values: object, names: Any) -> list[object]:
    return list(map(values.get, names)) if isinstance(values, dict) else [None] * len(names)


def _cells(layout: RowLayout, asset: str, header: Entry, entry: Entry) -> list[object]:
    cells = [entry["time"], header.get("model"), header.get("source"), entry.get("control"), *map(entry.get, _NUMBERS)]
    cells += [";".join(entry.get(key, ())) for key in _LISTS] + [asset] * bool(asset)
    cells += _by_name(entry["readings"], layout.sensors)
    cells += _by_name(entry.get("map_state"), layout.variables)
    for name in layout.variables:
        cells += entry["marginals"][name]
    for name in layout.numbers:
        cells += _by_name(entry["estimates"][name], _OF_A_NUMBER.values())
    if "truth" in entry:
        cells += _by_name(entry["truth"], (*layout.variables, *layout.numbers))
    return [_cell(cell) if type(cell) is str else cell for cell in cells]


def write_csv(path: Path, log: Log, headers: Iterable[Entry], assets: Collection[str] | None) -> None:
    """The columns are those of all the models in these headers."""
    columns: dict[str, None] = {}
    for header in headers:
        for own in header.get("groups", [header]):
            has_truth = header.get("source") == SIMULATED
            columns |= dict.fromkeys(_columns(RowLayout(own), has_assets=own is not header, has_truth=has_truth))
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8", errors=_HALF_CHARACTERS) as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        current = None
        for asset, header, entry in by_asset(log):
            if header is not current:
                current, layout = header, RowLayout(header)
                own = list(_columns(layout, has_assets=bool(asset), has_truth=True))
                is_in_order = own[: len(columns)] == list(columns)
            if (assets is None or asset in assets) and layout.row(entry) is not None:
                cells = _cells(layout, asset, header, entry)
                if not (is_in_order and len(cells) == len(columns)):
                    cells = _by_name(dict(zip(own, cells, strict=False)), columns)
                writer.writerow(cells)
