"""Sensors that fail on purpose. `sim` and `replay` spell such a fault alike."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from edgesched.arrays import Value
from edgesched.errors import InputError, unknown_name
from edgesched.links.decoding import reading_from_text
from edgesched.model import Model
from edgesched.model.responses import Categorical
from edgesched.model.sensors import Sensor
from edgesched_sim.world import World

KINDS = ("dead", "out_of_range", "stuck")
SYNTAX = "KIND[:SENSOR][=VALUE][@PERCENT or @Nsteps]"
_PATTERN = re.compile(r"([^:=@]*)(.*?)(?:@(?:(\d{1,2})%?|(\d{1,9}) ?steps?))?", re.DOTALL)


@dataclass(frozen=True)
class Fault:
    kind: str
    sensor: str | None = None  # None: for the command to choose
    value: str | None = None
    percent: int | None = None  # of the run, before it starts
    steps: int | None = None  # likewise

    def healthy_steps(self, length: int | None, usual_percent: int = 0) -> int:
        """Those before it starts, in a run of that length."""
        percent = usual_percent if self.percent is None else self.percent
        if self.steps is None and percent and length is None:
            raise InputError(f"--fault: this run has no end, so it has no {percent}%. Write @{percent}steps.")
        return percent * (length or 0) // 100 if self.steps is None else self.steps

    def reading(self, sensor: Sensor) -> Value | None:
        """What the sensor gives. None if it is dead, or stuck at whatever it reads next."""
        if self.value is not None:
            return reading_from_text(sensor, self.value)
        return _out_of_range(sensor) if self.kind == "out_of_range" else None


def parse_fault(text: str, model: Model) -> Fault:
    match = _PATTERN.fullmatch(text)
    assert match  # any text matches
    kind, rest = match[1].replace("-", "_"), match[2]
    if kind not in KINDS or rest.startswith("@"):
        problem = f"{rest!r} is not a start." if kind in KINDS else unknown_name("fault", kind, KINDS)
        raise InputError(f"--fault: {problem} Write {SYNTAX}.")
    sensor = _sensor(rest[1:], model) if rest.startswith(":") else None
    value = rest[0 if sensor is None else len(sensor) + 1 :][1:] or None
    if kind == "dead" and value:
        raise InputError("--fault: a dead sensor gives nothing, so it takes no =VALUE.")
    return Fault(kind, sensor, value, *(None if each is None else int(each) for each in match.groups()[2:]))


def _sensor(text: str, model: Model) -> str:
    """A name may itself hold `=`, so the longest name that fits is meant."""
    if fitting := [name for name in model.sensor_index if f"{text}=".startswith(f"{name}=")]:
        return max(fitting, key=len)
    raise InputError(f"--fault: {unknown_name('sensor', text.partition('=')[0], model.sensor_index)}")


def _out_of_range(sensor: Sensor) -> Value:
    if isinstance(sensor.response, Categorical):
        return "?" + "".join(map(str, sensor.response.readings))
    for bound, side in zip(sensor.valid, (-1, 1), strict=True):
        if math.isfinite(bound):
            return bound + side * (1 + abs(bound))
    raise InputError(
        f"--fault: {sensor.name} has no range to leave. Set its `valid` in the model file, and train again."
    )


class FaultyWorld:
    """A world seen through sensors of which some fail. `length` is its count of steps, if it has an end."""

    def __init__(self, world: World, model: Model, faults: Sequence[str], length: int | None = None) -> None:
        self._world, self._step = world, 0
        self._faults: list[tuple[int, Fault]] = []  # each with the last step before it, the latest first
        self._readings: dict[Fault, Value | None] = {}
        for fault in (parse_fault(text, model) for text in reversed(faults)):
            if fault.sensor is None:
                raise InputError(f"--fault: name the sensor, as in {fault.kind}:{model.sensors[0].name}.")
            self._faults.append((fault.healthy_steps(length), fault))
            self._readings[fault] = fault.reading(model.sensors[model.sensor_index[fault.sensor]])
        self._faults.sort(key=lambda pair: -pair[0])

    @property
    def control(self) -> str | None:
        return self._world.control

    @property
    def truth(self) -> dict[str, Value]:
        return self._world.truth

    def advance(self, steps: int = 1) -> None:
        self._world.advance(steps)
        self._step += steps

    def read(self, sensor: str) -> Value | None:
        begun = (fault for last, fault in self._faults if fault.sensor == sensor and (self._step > last or not last))
        if (fault := next(begun, None)) is None:
            return self._world.read(sensor)
        if fault.kind == "stuck" and self._readings[fault] is None:
            self._readings[fault] = self._world.read(sensor)
        return self._readings[fault]
