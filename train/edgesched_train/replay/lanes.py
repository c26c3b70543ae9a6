"""Laying tapes side by side, so that one batched step plays a row of each."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from edgesched.arrays import Ints
from edgesched.model import Model
from edgesched.policies.rules import Choices, Rules
from edgesched_models.recordings import Tape
from edgesched_models.recordings.recording import DAY

_LEAST_LEAD_IN = 2_500  # rows
_READS_TO_SETTLE, _DAYS_TO_SETTLE = 100, 14
_WINDOW, _LONGEST_WHOLE = 4, 20  # lead-ins
_MOST_LANES = 256


@dataclass(frozen=True, eq=False)
class Lanes:
    """Rows are counted through all tapes, end to end. Arrays are [step, lane]."""

    rows: Ints  # -1 where the lane has none
    scored: Ints  # the same, and -1 in a lead-in too
    missed: Ints  # steps that passed since the step before, unplayed


def lead_in(model: Model, choices: Choices) -> int:
    """The rows that a window plays before its own, so that belief, balance and health have settled."""
    rules = Rules(model, choices)
    saving = (rules.capacity + _READS_TO_SETTLE * rules.dearest) / rules.income if rules.income else 0
    cycles = _DAYS_TO_SETTLE * DAY / model.step_seconds if any(each.daily for each in model.numbers) else 0
    stuck = (each.stuck.steps for each in model.sensors if each.stuck)
    return math.ceil(max(_LEAST_LEAD_IN, saving, cycles, *stuck))


def is_cut(tape: Tape, lead: int | None) -> bool:
    return lead is not None and len(tape) > _LONGEST_WHOLE * lead


def apart(tapes: list[Tape], lead: int | None) -> list[Lanes]:
    """Each tape from its start, in batches of like length. With a lead-in, long ones are cut into windows."""
    gaps, windows, first = np.concatenate([tape.gaps for tape in tapes]), [], 0
    for tape in tapes:
        count = len(tape) // (_WINDOW * lead) if lead and is_cut(tape, lead) else 1
        bounds = (first + np.arange(count + 1) * len(tape) // count).tolist()
        windows += [(max(start - (lead or 0), first), start, end) for start, end in pairwise(bounds)]
        first += len(tape)
    windows.sort(key=lambda each: each[0] - each[2])
    batches = []
    while windows:
        longest = windows[0][2] - windows[0][0]
        count = sum(4 * (end - begin) >= longest for begin, _, end in windows[:_MOST_LANES])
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
