"""What a healthy sensor does not do, judged from its log: keep one value for too long, or read absurdly."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from edgesched.arrays import Bools, Floats, Ints
from edgesched.model.responses import Categorical
from edgesched.model.sensors import Sensor, SteadyLimit, StuckLimit
from edgesched_models.fitting.dataset import Dataset
from edgesched_models.recordings.column import Column, tidy

_OWN_LIMITS = 2  # so many values may have a limit of their own, such as the 0 of a light sensor at night
_LONGEST_FEW = 5
_SLACK_STEPS = 20
_FEWEST_READS = 5
_FALSE_ALARMS = 1e-4  # the chance that so many scattered readings agree by accident
_STRETCHES = np.array([1, 1.5, 2, 3, 4, 6])
_SPARSE_STEPS = 20  # between readings, under a tight budget
_MARGIN = 2.0  # times the range of the readings, on each side of it: an event may be worse than any in the logs
_SPIKES = 0.002  # the share of the readings at each end that does not count toward that range
_EVENT_STRETCH = 100  # the next event may peg a sensor for far longer than any in the logs
_FORGIVING_SLACK = 0.5  # nats a reading
_LITTLE_LONGER = 1.5
_STEADY_BANDS = (0.05, 0.1, 0.2)  # of the standard deviation of all readings
_ABSURD = 1000  # times the largest reading


def with_limits(sensor: Sensor, data: Dataset) -> Sensor:
    """The sensor with its cost, and with the limits that its column in the logs and its `misfit_slack` suggest."""
    column, steps = data.sensors[sensor.name], data.steps
    sensor = replace(sensor, cost=data.costs[sensor.name])
    if isinstance(sensor.response, Categorical):
        values, codes = sensor.response.readings, column.places_in(sensor.response.readings)
    else:
        codes, numbers = pd.factorize(column.numbers)
        values = numbers  # type: ignore[assignment]
        bound = 10.0 ** math.ceil(math.log10(_ABSURD * (np.abs(numbers).max() or 1)))
        sensor = replace(sensor, valid=(-bound, bound), usual=_usual(column.numbers[column.filled]))
    if len(np.unique(codes[codes >= 0])) < 2:  # it never changed, so no rest is too long
        return sensor
    # Time in which nothing was logged shows nothing of how long a value lasts.
    gaps = np.diff(steps[codes >= 0], prepend=0)
    steps, codes = np.minimum(gaps, 5 * int(np.median(gaps))).cumsum(), codes[codes >= 0]

    kinds, spans, _ = _runs(codes, steps)
    longest = np.zeros(len(values), int)
    np.maximum.at(longest, kinds, spans)
    stickiest = np.argsort(-longest, kind="stable")[: min(_OWN_LIMITS, len(values) - 1)].tolist()
    usual = _limit(codes, steps, ~np.isin(np.arange(len(values)), stickiest))
    stuck_at = {}
    for code in stickiest:
        own = _limit(codes, steps, np.arange(len(values)) == code)
        if own.steps > 2 * usual.steps:
            value = values[code]
            lasting = StuckLimit(_EVENT_STRETCH * own.steps, own.reads) if _saturates(data, column, value) else own
            stuck_at[value if isinstance(value, str) else tidy(float(value))] = lasting
        else:
            usual = StuckLimit(max(own.steps, usual.steps), max(own.reads, usual.reads))
    sensor = replace(sensor, stuck=usual, stuck_at=stuck_at)
    if isinstance(sensor.response, Categorical) or sensor.misfit_slack < _FORGIVING_SLACK:
        return sensor
    return replace(sensor, steady=_steady_limit(numbers[codes], steps, list(map(float, stuck_at))))


def _steady_limit(numbers: Floats, steps: Ints, resting: list[float]) -> SteadyLimit:
    """A wide `misfit_slack` would forgive a sensor that is stuck with noise. `resting` values have their own limits."""
    found: list[int] = []
    for band in _STEADY_BANDS:  # a wider one allows more noise, and is taken while that costs little time
        within = float(f"{band * numbers.std():.2g}")
        grids = [_cells(numbers, resting, within, shift) for shift in (0, 0.5)]  # any band lies in a cell of one
        runs = ((_runs(codes, steps), covered) for codes, covered in grids)
        longest = max(spans[covered[kinds]].max(initial=0) for (kinds, spans, _), covered in runs)
        found.append(longest + _SLACK_STEPS)
        if found[-1] > _LITTLE_LONGER * found[0]:
            break
        chosen = within, grids
    limits = [_limit(codes, steps, covered) for codes, covered in chosen[1]]
    return SteadyLimit(max(each.steps for each in limits), max(each.reads for each in limits), chosen[0])


def _cells(numbers: Floats, resting: list[float], within: float, shift: float) -> tuple[Ints, Bools]:
    """Each reading's cell on a grid, and whether each cell counts. `resting` values are in one that does not."""
    codes, cells = pd.factorize(np.where(np.isin(numbers, resting), np.inf, np.floor(numbers / (4 * within) + shift)))
    return codes, np.isfinite(cells)


def _usual(numbers: Floats) -> tuple[float, float]:
    """Well beyond all that was seen, in round numbers. A sensor that never changed gives no scale to judge by."""
    margin = _MARGIN * float(np.ptp(np.quantile(numbers, (_SPIKES, 1 - _SPIKES))) or np.ptp(numbers))
    if not margin:
        return -math.inf, math.inf
    digits = 1 - math.floor(math.log10(margin))
    return round(float(numbers.min()) - margin, digits), round(float(numbers.max()) + margin, digits)


def _saturates(data: Dataset, column: Column, value: object) -> bool:
    """Whether this is the sensor's highest or lowest reading, and comes in events and not at rest."""
    if not data.states or column.words or value not in (np.nanmin(column.numbers), np.nanmax(column.numbers)):
        return False
    labels = data.rows_in(tuple(range(len(data.sizes))))
    pegged = labels[column.numbers[data.labelled] == value]
    return bool((pegged != np.bincount(labels).argmax()).sum() > len(pegged) / 2)


def _runs(codes: Ints, steps: Ints) -> tuple[Ints, Ints, Ints]:
    """For each run of one value: its code, the steps that it spans, and its readings."""
    first = np.flatnonzero(np.diff(codes, prepend=-1))
    last = np.append(first[1:], len(codes)) - 1
    return codes[first], steps[last] - steps[first] + 1, last - first + 1


def _limit(codes: Ints, steps: Ints, covered: Bools) -> StuckLimit:
    """A limit for the values marked in `covered`, that holds however seldom the sensor is read."""
    kinds, spans, _ = _runs(codes, steps)
    few = np.sort(np.pad(spans[covered[kinds]], (_LONGEST_FEW, 0)))[-_LONGEST_FEW:]
    # The more the longest run stands out from the next few, the more the next record may exceed it.
    limit = int(few[-1] + max(few[-1], 4 * (few[-1] - few.mean()))) + _SLACK_STEPS

    # Seldom read, a coarse sensor gives the same value again and again though it changes in between.
    share = min(np.bincount(codes, minlength=len(covered))[covered].max() / len(codes), 0.75)
    limits = np.ceil(limit * _STRETCHES)
    reads = np.full(len(limits), max(_FEWEST_READS, math.log(_FALSE_ALARMS) / math.log(max(share, 1e-9))))
    stride = 2
    while stride < min(limits[-1], len(codes)):
        for offset in {0, stride // 3, 2 * stride // 3}:
            kinds, spans, counts = _runs(codes[offset::stride], steps[offset::stride])
            long = covered[kinds] & (spans > 0.75 * limit)
            repeats = counts[long] * (spans[long] > 0.75 * limits[:, None])
            reads = np.maximum(reads, 1.5 * repeats.max(axis=1, initial=0))
        stride += (stride + 1) // 2
    # A longer time needs fewer readings. Take the pair that is quickest for dense and sparse reading together.
    best = (limits + 2 * np.maximum(limits, _SPARSE_STEPS * reads)).argmin()
    return StuckLimit(int(limits[best]), math.ceil(reads[best]))
