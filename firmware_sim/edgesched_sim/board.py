"""A simulated board: sensors that are powered, warm up and read a world."""

from collections.abc import Sequence

from edgesched.arrays import Value
from edgesched.model import Model
from edgesched_sim.world import World


class Board:
    def __init__(self, model: Model, world: World) -> None:
        self.world = world
        self.sensors = tuple(model.sensor_index)
        self.step = 0  # the gateway's number for the last step served
        self._warmups = {sensor.name: sensor.warmup for sensor in model.sensors}
        self._on_for: dict[str, int] = {}  # whole steps since each powered sensor was switched on

    def serve(self, step: int, sensors: Sequence[str]) -> dict[str, Value | None]:
        """Power exactly these sensors, and read those that are warm. None is a sensor that failed.

        The world moves by the gateway's step numbers, and by one step if they have started again.
        """
        elapsed, self.step = max(step - self.step, 1), step
        self.world.advance(elapsed)
        self._on_for = {name: self._on_for.get(name, -elapsed) + elapsed for name in sensors}
        return {name: self.world.read(name) for name in sensors if self._on_for[name] >= self._warmups[name]}

    def power_off(self) -> None:
        self._on_for = {}
