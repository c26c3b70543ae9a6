"""A simulated node in the gateway's own process, behind the same interface as a serial link."""

from collections.abc import Sequence

from edgesched.links.base import Delivery, Reply
from edgesched.model import Model
from edgesched_sim.world import ModelWorld


class SimulatedLink:
    source = "simulated"

    def __init__(self, model: Model, seed: int | None = None) -> None:
        self._world = ModelWorld(model, seed)
        self._warmups = {sensor.name: sensor.warmup for sensor in model.sensors}
        self._on_for: dict[str, int] = {}
        self._step = 0

    def open(self) -> str | None:
        return self._world.control

    def exchange(self, step: int, sensors: Sequence[str]) -> Reply:
        before = self._on_for if step == self._step + 1 else {}
        for _ in range(step - self._step):
            self._world.advance()
        self._step = step
        self._on_for = {name: before.get(name, 0) + 1 for name in sensors}
        readings = {name: self._world.read(name) for name in sensors if self._on_for[name] > self._warmups[name]}
        return Reply(Delivery.ANSWERED, readings, self._world.control, truth=self._world.truth)

    def close(self) -> None:
        self._on_for = {}
