"""One tracked number as the logs have it: its truth, the rows that count, and what a timer would have cost."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.errors import InputError
from edgesched.model import Model
from edgesched.model.numbers import Number, sensor_sd
from edgesched.model.sensors import Sensor
from edgesched_models.recordings import Tape
from edgesched_train.replay.blocks import Blocks
from edgesched_train.replay.numbers.holding import Holder

_GAP_RATIO = 1.15  # between the timers that are tried
_FEWEST_TIMER_READS = 10


@dataclass(frozen=True, eq=False)
class Target:
    number: Number
    truth: Floats  # [row]
    rows: Ints  # those scored: with a truth, and from the bundle's first reading in each log on
    sensors: list[int]  # that read it
    holders: list[tuple[float, Holder]]  # for each of those that can be asked: the cost of a read, and its column
    blocks: Blocks

    def errors(self, estimates: Floats) -> Floats:
        """[scored row], from [row] estimates."""
        errors: Floats = np.abs(estimates[self.rows] - self.truth[self.rows])
        return errors

    @cached_property
    def gaps(self) -> Floats:
        """Of the timers that are tried."""
        longest = max(len(self.truth) / _FEWEST_TIMER_READS, 2)
        gaps: Floats = _GAP_RATIO ** np.arange(np.log(longest) / np.log(_GAP_RATIO) + 1)
        return gaps

    @cached_property
    def timer_sums(self) -> Floats:
        """[holder, gap, block]: the summed errors of holding the last value."""

        def sums(holder: Holder, gap: float) -> Floats:
            errors = np.mean([self.errors(holder.held(rows)) for rows in holder.timers(gap)], axis=0)
            summed: Floats = self.blocks.mean(self.rows, errors)[0]
            return summed

        return np.array([[sums(holder, gap) for gap in self.gaps] for _, holder in self.holders])

    def timer_cost(self, error: float, timer_errors: Floats) -> float:
        """The least cost a step at which a timer has this error, given the timers' [holder, gap] errors.

        A timer that is rarer than one which already does worse gets no credit: it is lucky with the daily cycle.
        If none is as good, the densest stands in, so that a saving is never overstated.
        """
        costs = [
            (error < errors[0], cost / np.interp(error, np.maximum.accumulate(errors), self.gaps))
            for (cost, _), errors in zip(self.holders, timer_errors, strict=True)
        ]
        return float(min(costs)[1]) if costs else np.nan


def make_target(
    model: Model, number: Number, tapes: list[Tape], asked: Bools, read_costs: Floats, blocks: Blocks
) -> Target:
    """`asked` is the bundle's [row, sensor]. `read_costs` is 0 for a sensor that is not asked for at a cost."""
    sensors = [at for at, each in enumerate(model.sensors) if model.numbers[each.watches[0]] is number]
    sensors.sort(key=lambda at: sensor_sd(model.sensors[at].response))
    columns = [_valid(model.sensors[at], [tape.readings[model.sensors[at].name] for tape in tapes]) for at in sensors]
    truth = _truth(number, [model.sensors[at] for at in sensors], tapes)
    is_read = ~np.isnan(np.reshape(columns, (-1, len(truth)))) & asked.T[sensors]
    begun, given, first = np.zeros(len(truth), bool), np.zeros(len(truth), bool), 0
    for tape in tapes:
        own = slice(first, first := first + len(tape))
        start = own.start + is_read[:, own].any(axis=0).argmax()
        begun[start:first] = True
        given[start] = True
    holders = [
        (float(read_costs[at]), Holder(column, given))
        for at, column in zip(sensors, columns, strict=True)
        if read_costs[at] and not np.isnan(column).all()
    ]
    return Target(number, truth, np.flatnonzero(begun & ~np.isnan(truth)), sensors, holders, blocks)


def _truth(number: Number, sensors: list[Sensor], tapes: list[Tape]) -> Floats:
    """The column of its name, or else that of its finest sensor."""
    by_name = {each.name: each for each in sensors}
    for name in (number.name, *by_name):
        columns = [tape.truth(name) for tape in tapes]
        truth = _valid(by_name[name], columns) if name in by_name else np.concatenate(columns)
        if not np.isnan(truth).all():
            return truth
    raise InputError(f"{tapes[0].source}: has no readings of {number.name} to judge by. Give a log that has them.")


def _valid(sensor: Sensor, columns: list[Floats]) -> Floats:
    readings = np.concatenate(columns)
    return np.where((readings >= sensor.valid[0]) & (readings <= sensor.valid[1]), readings, np.nan)
