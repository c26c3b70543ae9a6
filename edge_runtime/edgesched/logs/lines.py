"""What a log holds: a header, then one line for each step. There is no I/O here."""

import json
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from edgesched.arrays import Value
from edgesched.bundle import Bundle
from edgesched.links.base import Delivery
from edgesched.model import Model
from edgesched.posterior import Posterior

FORMAT = "edgesched-log"
FORMAT_VERSION = 1
SIMULATED = "simulated"

_to_json = json.JSONEncoder(separators=(",", ":")).encode


@dataclass(slots=True)
class Step:
    """All that happened in one step. It is not frozen, as that would triple the time to build one."""

    number: int
    time: float  # seconds since 1970, by a clock that may jump
    control: str | None
    sensors: list[str]
    readings: Mapping[str, Value]
    delivery: Delivery
    posterior: Posterior
    entropy: float
    marginals: list[float]  # every value of every variable, in the model's order
    cost: float
    balance: float | None  # None without a budget
    flags: tuple[str, ...]
    alarms: tuple[str, ...]  # those that stand raised
    truth: Mapping[str, Value] | None = None
    seen: list[str] | None = None  # in shadow mode, the readings that the filter was given


def make_header(bundle: Bundle, *, run: str, source: str, period: float, shadow: bool) -> dict[str, Any]:
    model = bundle.model
    return {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "run": run,
        "source": source,
        "bundle": bundle.origin,
        "bundle_sha256": bundle.sha256,
        "model": model.name,
        "filter": bundle.contents.filter_name,
        "step_seconds": model.step_seconds,
        "period": period,
        "shadow": shadow,
        "budget": bundle.contents.choices.budget,
        "budget_suspended": shadow,
        "variables": {variable.name: list(variable.values) for variable in model.variables},
        "sensors": list(model.sensor_index),
        "controls": list(model.control_index),
    }


def header_line(header: Mapping[str, Any]) -> bytes:
    return (_to_json({"header": header}) + "\n").encode()


@lru_cache(maxsize=2)
def _whole_seconds(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def timestamp(seconds: float) -> str:
    whole, milliseconds = divmod(int(seconds * 1000), 1000)
    return f"{_whole_seconds(whole)}.{milliseconds:03d}Z"


_cached_json = lru_cache(maxsize=1024)(_to_json)  # for names and tuples of names


def _reading(value: Value) -> str:
    if type(value) is int:
        return str(value)
    if isinstance(value, float):
        return float.__repr__(value) if math.isfinite(value) else f'"{value}"'  # JSON has no NaN
    return _to_json(value)


class LineEncoder:
    """Fills in one template for each model, which is several times quicker than `json.dumps`."""

    def __init__(self, model: Model, *, joint: bool = False) -> None:
        self._joint = joint
        number = "%r" if joint else "%.8f"  # a ninth decimal would take a bag10 step to 100 bytes under plain gzip
        marginals = ",".join(
            f"{_to_json(variable.name).replace('%', '%%')}:[{','.join([number] * len(variable.values))}]"
            for variable in model.variables
        )
        self._template = (
            '{"step":%d,"time":"%s","control":%s,"sensors":%s,"readings":{%s},"cost":%.12g,"flags":%s,'
            f'"map_state":%s%s,"map_probability":{number},"entropy":{number},"marginals":{{{marginals}}}}}\n'
        )
        names = tuple(model.variable_index)
        self._state = lru_cache(maxsize=256)(lambda values: _to_json(dict(zip(names, values, strict=True))))

    def __call__(self, step: Step) -> bytes:
        posterior = step.posterior
        fields = (
            step.number,
            timestamp(step.time),
            _cached_json(step.control),
            _cached_json(tuple(step.sensors)),
            ",".join([f"{_cached_json(name)}:{_reading(value)}" for name, value in step.readings.items()]),
            step.cost,
            _cached_json(step.flags),
            self._state(tuple(posterior.map_state.values())),
            self._optional_fields(step),
            posterior.map_probability,
            step.entropy,
            *step.marginals,
        )
        return (self._template % fields).encode()

    def _optional_fields(self, step: Step) -> str:
        text = ""
        if step.truth is not None:
            text += f',"truth":{self._state(tuple(step.truth.values()))}'
        if step.alarms:
            text += f',"alarms":{_cached_json(step.alarms)}'
        if step.seen is not None:
            text += f',"seen":{_cached_json(tuple(step.seen))}'
        if step.balance is not None:
            text += f',"balance":{step.balance:.9g}'
        if self._joint:
            text += f',"joint":{_to_json(step.posterior.joint.tolist())}'
        return text
