"""Cells that are no reading: missing-value codes, and remarks among numbers."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from edgesched.arrays import Floats
from edgesched_models.recordings.column import FEW_WORDS, Column, tidy
from edgesched_models.recordings.history import History, Stream
from edgesched_models.recordings.ledger import Ledger
from edgesched_models.recordings.names import find_name, plain_name
from edgesched_models.recordings.options import LogOptions

# What loggers write for no value, and what a failed sensor or register gives.
CODES = (-127.0, -200.0, -999.0, -999.9, -9999.0, -9999.9, -99999.0, -32768.0, 32767.0, 65535.0, 4294967295.0)
_MOST_LISTED = 64


def without_missing(
    histories: list[History], options: LogOptions, listed: Collection[str], ledger: Ledger
) -> list[History]:
    """A column is judged over all the logs at once. The words of those in `listed` are values, and stay."""
    streams = [dict(history.streams) for history in histories]
    places: dict[str, list[tuple[dict[str, Stream], str]]] = {}
    for each in streams:
        for name in each:
            places.setdefault(plain_name(name), []).append((each, name))
    for found in places.values():
        name, parts = found[0][1], [each[spelling].cells for each, spelling in found]
        column = Column.joined(parts)
        cleaned = _cleaned(column, name, options.missing_codes, find_name(name, listed) is not None, ledger)
        if cleaned is not column:
            ends = np.cumsum([len(part.numbers) for part in parts])
            for (each, spelling), end in zip(found, ends, strict=True):
                each[spelling] = replace(each[spelling], cells=cleaned[end - len(each[spelling]) : end].pruned())
    return [replace(history, streams=each) for history, each in zip(histories, streams, strict=True)]


def without_codes(column: Column, name: str, given: list[str], ledger: Ledger) -> Column:
    """Without the `given` codes, and any evident one unless "none" is given too."""
    for code in (each for each in given if each != "none"):
        if (cells := column.places_in([code]) >= 0).any():
            ledger.blank(f"Taken as missing, the code {code}", name, cells.sum())
            column = column.emptied(cells)
    for number in [] if "none" in given else evident_codes(column.numbers):
        cells = column.numbers == number
        ledger.blank(f"Taken as missing, the evident code {tidy(number)} (--missing none keeps it)", name, cells.sum())
        column = column.emptied(cells)
    return column


def _cleaned(column: Column, name: str, given: list[str], listed: bool, ledger: Ledger) -> Column:
    if not listed and len(column.words) > FEW_WORDS:
        column = column.without_unit()
    column = without_codes(column, name, given, ledger)
    if listed or not column.words:
        return column
    words, numbers = column.word_places >= 0, column.numbers[~np.isnan(column.numbers)]
    if len(numbers) < 9 * words.sum() and len(np.unique(numbers)) <= _MOST_LISTED:
        return column
    ledger.blank("Taken as missing, text among numbers", f"{name} (such as {column.words[0][:30]!r})", words.sum())
    return column.emptied(words)


def evident_codes(numbers: Floats) -> list[float]:
    """Those of CODES that stand far from the other numbers."""
    suspects = np.flatnonzero((numbers <= max(filter(lambda code: code < 0, CODES))) | (numbers >= 32767))
    coded = suspects[np.isin(numbers[suspects], CODES)]
    if not len(coded):
        return []
    codes, counts = np.unique(numbers[coded], return_counts=True)
    rest = np.delete(numbers, coded)
    rest = rest[~np.isnan(rest)]
    return [code for code, count in zip(codes.tolist(), counts.tolist(), strict=True) if _is_far(code, count, rest)]


def _is_far(code: float, count: int, rest: Floats) -> bool:
    if not len(rest):
        return True
    low, high = np.quantile(rest, [0.005, 0.995], method="nearest")  # a few other wild values must not hide it
    distance, spread = max(low - code, code - high), high - low
    if count == 1 or len(np.unique(rest[:10_000])) < 10:  # it could be a spike, or one of a few settings
        return bool(distance > 5 * spread and distance > 0)
    # A quantity with a long tail may spread more widely than its distance from the code, yet never come near it.
    return bool(distance > min(spread, abs(code) / 2))
