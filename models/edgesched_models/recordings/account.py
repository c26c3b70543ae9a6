"""Telling the user what was read."""

from collections.abc import Sequence

from edgesched_models.recordings.recording import Recording


def account(recordings: Sequence[Recording]) -> str:
    """A few lines: rows, span, step, assets, columns, and all that was skipped or taken as missing."""
    notes = dict.fromkeys(f"  {each.source}: {note}." for each in recordings for note in each.notes)
    return "\n".join([f"Read {sum(map(len, recordings)):,} rows.", *notes])
