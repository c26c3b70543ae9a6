"""Laying tapes side by side, so that one batched step plays a row of each."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from edgesched.arrays import Ints
from edgesched_models.recordings import Tape

LONGEST_WHOLE = 50_000  # rows; a longer tape is cut into windows
LEAD_IN = 2_500  # rows that a window plays before its own, so that belief, balance and health have settled
_WINDOW = 10_000
_MOST_LANES = 256


@dataclass(frozen=True, eq=False)
class Lanes:
    """Rows are counted through all tapes, end to end. Arrays are [step, lane]."""

    rows: Ints  # -1 where the lane has none
    scored: Ints  # the same, and -1 in a lead-in too
    missed: Ints  # steps that passed since the step before, unplayed


def apart(tapes: list[Tape], cut: bool) -> list[Lanes]:
    """Each tape from its start, in batches of like length."""
    gaps, windows, first = np.concatenate([tape.gaps for tape in tapes]), [], 0
    for tape in tapes:
        count = len(tape) // _WINDOW if cut and len(tape) > LONGEST_WHOLE else 1
        bounds = (first + np.arange(count + 1) * len(tape) // count).tolist()
        windows += [(max(start - LEAD_IN, first), start, end) for start, end in pairwise(bounds)]
        first += len(tape)
    windows.sort(key=lambda each: each[0] - each[2])
    batches = []
    while windows:
        longest = windows[0][2] - windows[0][0]
        count = sum(4 * (end - lead) >= longest for lead, _, end in windows[:_MOST_LANES])
        (leads, starts, ends), windows = np.array(windows[:count]).T, windows[count:]
        rows = leads + np.arange(longest)[:, None]
        rows[rows >= ends] = -1
        batches.append(Lanes(rows, np.where(rows >= starts, rows, -1), np.where(rows > leads, gaps[rows] - 1, 0)))
    return batches


def together(tapes: list[Tape]) -> Lanes:
    """All tapes on one clock: by their times if all have them, and otherwise from their starts."""
    recordings = [tape.recording for tape in tapes]
    begins = np.array([np.nan if each.times is None else each.times[0] for each in recordings])
    offsets = np.nan_to_num(np.rint((begins - begins.min()) / recordings[0].step_seconds)).astype(int)
    steps = np.concatenate([offset + tape.gaps.cumsum() for offset, tape in zip(offsets, tapes, strict=True)])
    clock, places = np.unique(steps, return_inverse=True)
    rows = np.full((len(clock), len(tapes)), -1)
    rows[places, np.repeat(np.arange(len(tapes)), list(map(len, tapes)))] = np.arange(len(steps))
    return Lanes(rows, rows, np.broadcast_to(np.diff(clock, prepend=clock[0] - 1)[:, None] - 1, rows.shape))
