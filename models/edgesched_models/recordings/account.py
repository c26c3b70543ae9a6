"""Telling the user what was read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from edgesched.arrays import Floats
from edgesched.model.durations import format_duration
from edgesched_models.recordings.clocks.zones import show_time
from edgesched_models.recordings.recording import Recording


def account(recordings: Sequence[Recording]) -> str:
    """A few lines: rows, span, step, assets, columns, and all that was skipped or taken as missing."""
    ledger, used = recordings[0].ledger, sum(map(len, recordings))
    head = (
        f"Read {ledger.rows:,} rows of {_files(ledger.sources)}: {used:,} steps of "
        f"{format_duration(recordings[0].step_seconds)}{_span(recordings)}."
    )
    return "\n  ".join([head, *(f"{line}." for line in _details(recordings))])


def some(names: Iterable[str], most: int = 40) -> str:
    names = list(dict.fromkeys(names))
    shown = (name if name.isprintable() else repr(name) for name in names[:most])
    return ", ".join(shown) + (f" and {len(names) - most:,} more" if names[most:] else "")


def _files(sources: Iterable[str]) -> str:
    sources = list(dict.fromkeys(sources))
    names = [Path(source).name or source for source in sources]
    return some(names if len(set(names)) == len(names) else sources, 3)


def _span(recordings: Sequence[Recording]) -> str:
    dated = [each.times for each in recordings if each.times is not None]
    if len(dated) == len(recordings):
        first, last, zone = min(map(min, map(_ends, dated))), max(map(max, map(_ends, dated))), recordings[0].zone
        return f", from {show_time(first, zone)} to {show_time(last, zone)} ({zone or 'no zone'})"
    counters = [end for each in recordings if each.counter is not None for end in _ends(each.counter)]
    return (
        f", from {min(counters):.10g} to {max(counters):.10g} on the log's own clock"
        if counters and max(counters) < 5e8
        else ""
    )


def _ends(moments: Floats) -> tuple[float, float]:
    return float(np.fmin.reduce(moments)), float(np.fmax.reduce(moments))


def _details(recordings: Sequence[Recording]) -> Iterator[str]:
    ledger = recordings[0].ledger
    if assets := dict.fromkeys(each.asset for each in recordings if each.asset is not None):
        yield f"Assets ({len(assets):,}): {some(assets, 8)}"
    yield f"Columns: {some(name for each in recordings for name in each.columns) or 'none'}"
    if held := some(name for each in recordings for name in each.held):
        yield f"Held until they change (--hold): {held}"
    if absent := sum(int(each.steps[-1]) + 1 - len(each) for each in recordings):
        gaps = sum(int((np.diff(each.steps) > 1).sum()) for each in recordings)
        share = absent / (absent + sum(map(len, recordings)))
        yield f"Steps with no row: {absent:,} ({share:.0%}), in {gaps:,} gap{'s' * (gaps > 1)}"
    if ledger.outside:
        yield f"Steps outside --from and --until: {ledger.outside:,}"
    for why, rows in ledger.skipped.items():
        yield f"Rows skipped, {why}: {rows:,}"
    for why, columns in ledger.unused.items():
        yield f"{why}: {some(f'{count:,} in {name}' for name, count in columns.items())}"
    notes = defaultdict(list, {note: list(sources) for note, sources in ledger.notes.items()})
    for recording in recordings:
        for note in recording.notes:
            notes[note].append(recording.source)
    for note, sources in notes.items():
        yield f"{_files(sources)}: {note}"
