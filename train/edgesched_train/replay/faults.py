"""Making a sensor fail part of the way through a recording."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from edgesched.arrays import Value
from edgesched.errors import InputError, unknown_name
from edgesched.model import Model
from edgesched.model.sensors import Categorical, Sensor
from edgesched_models.recordings import Tape

KINDS = ("dead", "out_of_range", "stuck")
_PATTERN = re.compile(r"([^:=@]+)(?::(.+?))?(?:=([^=]+?))?(?:@(\d{1,2})%?)?")
_DEFAULT_START = 25  # per cent of each recording


@dataclass(frozen=True)
class Fault:
    kind: str
    sensor: str | None  # None: the one that the bundle reads most
    value: str | None
    start: float  # the share of each recording that comes before it

    def first_row(self, tape: Tape) -> int:
        return int(self.start * len(tape))


def parse_fault(text: str, model: Model) -> Fault:
    """KIND[:SENSOR][=VALUE][@PERCENT]"""
    match = _PATTERN.fullmatch(text)
    kind = (match[1] if match else text).replace("-", "_")
    if not match or kind not in KINDS:
        raise InputError(f"--fault: {unknown_name('fault', kind, KINDS)} Write KIND[:SENSOR][=VALUE][@PERCENT].")
    if match[2] is not None and match[2] not in model.sensor_index:
        raise InputError(f"--fault: {unknown_name('sensor', match[2], model.sensor_index)}")
    if kind == "dead" and match[3]:
        raise InputError("--fault: a dead sensor gives nothing, so it takes no =VALUE.")
    return Fault(kind, match[2], match[3], int(match[4] or _DEFAULT_START) / 100)


def inject(tape: Tape, fault: Fault, sensor: Sensor) -> Tape:
    readings, first = tape.readings[sensor.name].copy(), fault.first_row(tape)
    if fault.value is not None:
        readings[first:] = _given(fault.value, sensor)
    elif fault.kind == "stuck":  # at the first reading that it gives from then on
        readings[first:] = next((each for each in readings[first:] if each == each), np.nan)
    else:
        readings[first:] = np.nan if fault.kind == "dead" else _out_of_range(sensor)
    return replace(tape, readings={**tape.readings, sensor.name: readings})


def _given(text: str, sensor: Sensor) -> Value:
    if isinstance(sensor.response, Categorical):
        return next((reading for reading in sensor.response.readings if str(reading) == text), text)
    try:
        return float(text)
    except ValueError:
        raise InputError(f"--fault: {sensor.name} gives numbers, and {text!r} is not one.") from None


def _out_of_range(sensor: Sensor) -> Value:
    if isinstance(sensor.response, Categorical):
        return "?" + "".join(map(str, sensor.response.readings))
    for bound, side in zip(sensor.valid, (-1, 1), strict=True):
        if math.isfinite(bound):
            return bound + side * (1 + abs(bound))
    raise InputError(
        f"--fault: {sensor.name} has no range to leave. Set its `valid` in the model file, and train again."
    )
