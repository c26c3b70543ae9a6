"""Filtering readings that are already recorded, in the forms in which users hold them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from edgesched.arrays import Floats
from edgesched.errors import InputError, unknown_name
from edgesched.filters.base import FilterSpec
from edgesched.filters.walking import filter_codes
from edgesched.model import UNKNOWN, Model
from edgesched.model.sensors import Sensor


def filter_sequence(
    model: Model, engine: FilterSpec, readings: Any, controls: Sequence[str | None] | None = None, asset: str = ""
) -> dict[str, Floats]:
    """Variable -> [step, value] probabilities, given the readings up to each step.

    `readings` maps any of the sensors to a list or array with one entry a step. It may be a DataFrame, whose other
    columns are ignored, or a [step, sensor] array. None, NaN, masked entries and readings that the sensor cannot
    give are no evidence. The first step is one move after the initial belief. `asset` says whose they are, if
    the model has levels for each.

    A [step, sequence] array for each sensor filters many sequences at once, and gives [step, sequence, value].
    """
    if not model.variables:
        raise InputError(f"{model.name}: tracks numbers, which need each step's time. Use `replay` or a Scheduler.")
    columns = _by_sensor(model, readings)
    shapes = {each.shape if isinstance(each, np.ndarray) else (len(each),) for each in columns.values()}
    shape: tuple[int, ...] = shapes.pop() if len(shapes) == 1 else ()
    if len(shape) not in (1, 2) or 0 in shape[1:] or (controls is not None and (len(controls),) != shape[:1]):
        raise InputError("Give one list of readings or more. They and the controls must all have one entry a step.")
    codes = {
        at: encode(model.sensors[at], each.ravel() if len(shape) > 1 else each).reshape(shape)
        for at, each in zip(map(model.find_sensor, columns), columns.values(), strict=True)
    }
    codes = {at: model.sensors[at].to_common(asset, each) for at, each in codes.items()}
    indices = np.full(shape, UNKNOWN)
    if controls is not None:
        indices.T[:] = [model.find_control(name) for name in controls]
    belief_filter = engine.build(model)
    marginals = filter_codes(belief_filter, codes, indices)
    return {name: marginals[..., at] for name, at in zip(model.variable_index, belief_filter.value_slices, strict=True)}


def _by_sensor(model: Model, readings: Any) -> Mapping[str, Any]:
    if isinstance(readings, Mapping):
        for name in readings:
            if name not in model.sensor_index:
                raise InputError(f"{model.name}: {unknown_name('sensor', name, model.sensor_index)}")
        return readings
    # A DataFrame is known by its columns, since a gateway has no pandas to ask.
    names = readings.dtype.names if isinstance(readings, np.ndarray) else getattr(readings, "columns", None)
    if names is not None and any(name in names for name in model.sensor_index):
        return {name: readings[name] for name in model.sensor_index if name in names}
    if isinstance(readings, np.ndarray) and readings.shape[1:] == (len(model.sensors),):
        return dict(zip(model.sensor_index, readings.T, strict=True))
    raise InputError(f"{model.name}: give readings by name, or a column each for {', '.join(model.sensor_index)}.")


def encode(sensor: Sensor, readings: Any) -> Floats:
    """[step] codes, with NaN for all that is no evidence."""
    response, cells = sensor.response, np.asarray(readings) if hasattr(readings, "dtype") else readings
    if not (isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf"):
        codes = np.array([response.encode(reading) for reading in cells], float)
    elif response.readings:
        distinct, places = np.unique(cells, return_inverse=True)
        codes = np.array([response.encode(reading) for reading in distinct.tolist()], float)[places]
    else:
        codes = np.where(np.abs(cells) < np.float64(1e150), cells.astype(float), np.nan)
    if isinstance(readings, np.ma.MaskedArray):
        codes[np.ma.getmaskarray(readings)] = np.nan
    return np.where((codes >= sensor.valid[0]) & (codes <= sensor.valid[1]), codes, np.nan)
