"""The sensors that one link serves."""

from collections.abc import Mapping
from dataclasses import dataclass

from edgesched.model import Model
from edgesched.model.sensors import Sensor

Channel = tuple[str, str]
"""An asset, and one of its sensors."""


@dataclass(frozen=True)
class Panel:
    """What a node must have, by the names that it greets with."""

    name: str  # of the model
    sensors: Mapping[str, Sensor]
    controls: frozenset[str] = frozenset()
    passive: frozenset[str] = frozenset()

    @classmethod
    def of(cls, model: Model) -> "Panel":
        sensors = {sensor.name: sensor for sensor in model.sensors}
        return cls(model.name, sensors, frozenset(model.control_index), passive_names(model))


def passive_names(model: Model) -> frozenset[str]:
    return frozenset(model.sensors[index].name for index in model.schedule.passive)


def sensor_of(model: Model, name: str) -> Sensor:
    return model.sensors[model.sensor_index[name]]


def full_name(asset: str, sensor: str) -> str:
    """A channel's name on a node that serves several assets, and in messages."""
    return f"{asset}/{sensor}" if asset else sensor
