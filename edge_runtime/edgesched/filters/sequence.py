"""Filtering a whole recorded sequence at once.

A filter forgets where it started. So the sequence is cut into blocks that run side by side from a
guess, and each block is then run again from the end of the one before, until the two runs agree.
That turns a long loop of small products into a short loop of large ones.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.errors import InputError, unknown_name
from edgesched.filters import DiscreteFilter, ExactFilter, FilterSpec
from edgesched.filters.discrete.weights import Weighted, lift
from edgesched.model import UNKNOWN, Model
from edgesched.model.sensors import Binned, Categorical, Gaussian, Sensor

_AGREED = 1e-12  # the relative difference in every state's weight that counts as none
_SHORTEST_BLOCK = 63  # a power of two would make the blocks clash in the cache
_SWEEPS = 6  # before longer blocks are tried
_SEGMENT_ENTRIES = 1 << 21  # steps x states held at a time
_FEW_STATES = 128  # up to here, one matrix is quicker than any operator
_SAFE = 1e-100  # factors above this cannot make a weight underflow


def filter_sequence(
    model: Model, engine: FilterSpec, readings: Mapping[str, Any], controls: Sequence[str | None] | None = None
) -> dict[str, Floats]:
    """Variable -> [step, value] probabilities, given the readings up to each step.

    `readings` has a list or array for any of the sensors, with one entry a step. None, NaN and
    readings that the sensor cannot give are no evidence. The first step is one move after the initial belief.
    """
    for name in readings:
        if name not in model.sensor_index:
            raise InputError(f"{model.name}: {unknown_name('sensor', name, model.sensor_index)}")
    lengths = {len(each) for each in readings.values()} | (set() if controls is None else {len(controls)})
    if len(lengths) != 1:
        raise InputError("Give one list of readings or more. They and the controls must all have one entry a step.")
    codes = {(at := model.sensor_index[name]): _encode(model.sensors[at], each) for name, each in readings.items()}
    indices = np.broadcast_to(UNKNOWN, lengths.pop())
    if controls is not None:
        indices = np.array([model.find_control(name) for name in controls], int)
    belief_filter = engine.build(model)
    marginals = filter_codes(belief_filter, codes, indices)
    return {name: marginals[:, at] for name, at in zip(model.variable_index, belief_filter.value_slices, strict=True)}


def _encode(sensor: Sensor, readings: Any) -> Floats:
    response = sensor.response
    if not (isinstance(readings, np.ndarray) and readings.dtype.kind in "iuf"):
        codes = np.array([response.encode(reading) for reading in readings], float)
    elif not isinstance(response, Categorical):
        codes = np.where(np.abs(readings) < np.float64(1e150), readings, np.nan)
    elif readings.dtype.kind == "i" and response.readings == tuple(range(len(response.readings))):
        known = readings.min(initial=0) >= 0 and readings.max(initial=0) < len(response.readings)
        return readings if known else np.where((readings >= 0) & (readings < len(response.readings)), readings, np.nan)
    else:
        distinct, places = np.unique(readings, return_inverse=True)
        codes = np.array([response.encode(reading) for reading in distinct.tolist()], float)[places]
    return np.where((codes >= sensor.valid[0]) & (codes <= sensor.valid[1]), codes, np.nan)


def filter_codes(belief_filter: DiscreteFilter, codes: Mapping[int, Floats], controls: Ints) -> Floats:
    """[step, value] marginals, from each sensor's [step] encoded readings (NaN is none) and [step] control indices."""
    steps, beliefs = len(controls), belief_filter.start(1)
    marginals = np.empty((steps, belief_filter.value_slices[-1].stop))
    blocks = _Blocks(belief_filter) if isinstance(belief_filter, ExactFilter) else None
    done = 0
    while done < steps:
        part = slice(done, min(done + max(1, _SEGMENT_ENTRIES // belief_filter.width), steps))
        segment = ({sensor: each[part] for sensor, each in codes.items()}, controls[part], marginals[part])
        result = blocks.run(beliefs, *segment) if blocks else None
        beliefs, count = result or _step_by_step(belief_filter, beliefs, *segment)
        done += count
    return marginals


def _step_by_step(
    belief_filter: DiscreteFilter, beliefs: Weighted, codes: Mapping[int, Floats], controls: Ints, out: Floats
) -> tuple[Weighted, int]:
    """For particles, and for readings that the belief rules out."""
    for step, control in enumerate(controls.tolist()):
        beliefs = belief_filter.predict(beliefs, control)
        for index, each in codes.items():
            if not np.isnan(each[step]):
                sensor = belief_filter.model.sensors[index]
                likelihood = sensor.response.likelihood(each[step : step + 1])
                beliefs, _ = belief_filter.condition(beliefs, sensor.watches, likelihood)
                lift(beliefs.weights)
        out[step] = belief_filter.marginals(beliefs)[0]
    return beliefs, len(controls)


class _Blocks:
    """The exact filter, on many blocks of time at once."""

    def __init__(self, belief_filter: ExactFilter) -> None:
        self._filter, self._length = belief_filter, _SHORTEST_BLOCK
        self._move = _mover(belief_filter)
        # With few states, a product that gives each state its row's total is quicker than broadcasting.
        self._summer = np.ones((belief_filter.width, belief_filter.width if belief_filter.width <= 16 else 1))
        self._memory = np.empty(0)

    def run(
        self, beliefs: Weighted, codes: Mapping[int, Floats], controls: Ints, out: Floats
    ) -> tuple[Weighted, int] | None:
        """Fill the start of `out`. Gives the belief there and the steps done; None if a reading is ruled out."""
        width = self._filter.width
        length = min(max(self._length, int((len(controls) * width) ** 0.5 / 4) | 1), len(controls))
        if width > _FEW_STATES:  # products are then dear, and only wide ones are efficient
            length = min(self._length, len(controls))
        count = -(-len(controls) // length)
        evidence = [self._evidence(sensor, _fold(each, length)) for sensor, each in codes.items()]
        moves = _fold(controls, length) if len(self._filter.operators.routes) > 1 else np.zeros((length, 1), int)
        if len(self._memory) < length * count * width:
            self._memory = np.empty(length * count * width)
        track = self._memory[: length * count * width].reshape(length, count, width)
        starts = np.full((count, width), 1 / width)
        starts[0] = beliefs.weights[0]
        for sweep in range(_SWEEPS):
            self._sweep(starts, evidence, moves, track, again=sweep > 0)
            agreed = np.append(_agree(starts[1:], track[-1, :-1]).all(axis=1), False)
            if agreed[:-1].all():
                break
            starts[1:] = track[-1, :-1]
        else:
            self._length = 8 * length
        count = int(agreed.argmin()) + 1
        steps = min(count * length, len(controls))
        last = track[(steps - 1) % length, count - 1]
        if np.isnan(last[0]):
            return None
        self._write(track, out[:steps])
        return Weighted(last[None].copy()), steps

    def _write(self, track: Floats, out: Floats) -> None:
        """From [step, block, state] weights to [step, value] marginals."""
        length, count, width = track.shape
        if len(self._filter.model.variables) > 1 or self._filter.model.has_regimes:
            track = np.ascontiguousarray(self._filter.marginals(Weighted(track.reshape(-1, width))))
        row = f"V{out.strides[0]}"  # moving whole rows is quicker than moving their numbers
        source, target = track.reshape(length, -1).view(row).T, out.view(row)[:, 0]
        whole, rest = divmod(len(out), length)
        target[: whole * length].reshape(whole, length)[:] = source[:whole]
        target[whole * length :] = source[min(whole, count - 1), :rest]

    def _sweep(
        self, weights: Floats, evidence: list[tuple[Floats, Ints]], controls: Ints, track: Floats, again: bool
    ) -> None:
        """Run every block from `weights`. A second run stops where it has joined the first."""
        risky = math.prod(table.min(where=table > 0, initial=1) for table, _ in evidence) < _SAFE
        with np.errstate(invalid="ignore", divide="ignore"):
            for step, stored in enumerate(track):
                weights = self._move(weights, controls[step])
                for table, columns in evidence:
                    weights *= table.take(columns[step], axis=0, mode="clip")
                    if risky:
                        weights = lift(weights / weights.dot(self._summer))
                totals = weights.dot(self._summer)
                if again and step % 8 == 7 and _agree(weights / totals, stored).all():
                    return
                weights = np.divide(weights, totals, out=stored)

    def _evidence(self, index: int, codes: Floats) -> tuple[Floats, Ints]:
        """A sensor's [column, state] likelihoods, and the column of each code."""
        sensor = self._filter.model.sensors[index]
        table, columns = _likelihoods(sensor, codes)
        return self._filter.spread(Weighted(np.empty(0)), sensor.watches, table), columns


def _likelihoods(sensor: Sensor, codes: Floats) -> tuple[Floats, Ints]:
    """A [column, row] table whose last column is all ones, for no reading, and the column of each code."""
    response = sensor.response
    if isinstance(response, Gaussian):
        table, columns = response.likelihood(np.nan_to_num(codes.ravel())), np.arange(codes.size).reshape(codes.shape)
    else:
        table = response.table.T
        columns = np.searchsorted(response.edges, codes, side="right") if isinstance(response, Binned) else codes
    if codes.dtype.kind == "f":
        columns = np.where(np.isnan(codes), len(table), columns).astype(np.intp)
    return np.vstack([table, np.ones(table.shape[1])]), columns


def _mover(belief_filter: ExactFilter) -> Callable[[Floats, Ints], Floats]:
    """One move of [block, state] weights, under [block] controls."""
    model, width = belief_filter.model, belief_filter.width
    if len(belief_filter.operators.routes) > 1 or (width > _FEW_STATES and len(model.variables) > 1):
        return lambda weights, controls: belief_filter.predict(Weighted(weights), controls).weights
    matrix = model.tables(0)[0]
    if len(model.variables) > 1 or len(matrix) == 1:
        matrix = belief_filter.operators.apply(np.eye(width), 0)
    elif width > _FEW_STATES and np.count_nonzero(matrix) < matrix.size / 50:
        return lambda weights, controls: belief_filter.predict(Weighted(weights), 0).weights
    if matrix.min() > _SAFE:
        return lambda weights, controls: weights.dot(matrix)
    return lambda weights, controls: lift(weights.dot(matrix))


def _fold(series: Floats, length: int) -> Floats:
    """[step] to [step, block]. What pads the last block is run, and not used."""
    padded = np.concatenate([series, series[: -len(series) % length]]) if len(series) % length else series
    return np.ascontiguousarray(padded.reshape(-1, length).T)


def _agree(one: Floats, other: Floats) -> Bools:
    """NaN, which follows a reading that was ruled out, agrees only with NaN."""
    agreed: Bools = (np.abs(one - other) <= _AGREED * other) | (np.isnan(one) & np.isnan(other))
    return agreed
