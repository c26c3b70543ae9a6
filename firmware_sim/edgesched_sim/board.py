"""A simulated board: sensors that are powered, warm up and read a world."""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from edgesched.arrays import Value
from edgesched.links.panel import sensor_of
from edgesched.model import Model
from edgesched_sim.world import World

Name = TypeVar("Name", bound=Hashable)


class Warmth(Generic[Name]):
    def __init__(self, warmup: Callable[[Name], int]) -> None:
        self._warmup = warmup
        self.step = 0  # the gateway's number for the last step served
        self._on_for: dict[Name, int] = {}  # whole steps since each powered sensor was switched on

    def power(self, step: int, sensors: Sequence[Name]) -> tuple[int, list[Name]]:
        """Power exactly these. Gives the steps that have passed, and the sensors that are warm.

        Time moves by the gateway's step numbers, and by one step if they have started again.
        """
        elapsed, self.step = max(step - self.step, 1), step
        self._on_for = {name: self._on_for.get(name, -elapsed) + elapsed for name in sensors}
        return elapsed, [name for name, steps in self._on_for.items() if steps >= self._warmup(name)]

    def power_off(self) -> None:
        self._on_for = {}


class Board(Warmth[str]):
    def __init__(self, model: Model, world: World) -> None:
        super().__init__(lambda name: sensor_of(model, name).warmup)
        self.world = world
        self.sensors = tuple(model.sensor_index)

    def serve(self, step: int, sensors: Sequence[str]) -> dict[str, Value | None]:
        """Power exactly these sensors, and read those that are warm. None is a sensor that failed."""
        elapsed, warm = self.power(step, sensors)
        self.world.advance(elapsed)
        return {name: self.world.read(name) for name in warm}
