"""A simulated node in the gateway's own process, behind the same interface as a serial link."""

from collections.abc import Sequence

from edgesched.links.base import Delivery, Reply
from edgesched.model import Model
from edgesched_sim.board import Board
from edgesched_sim.world import ModelWorld


class SimulatedLink:
    source = "simulated"

    def __init__(self, model: Model, seed: int | None = None) -> None:
        self._world = ModelWorld(model, seed)
        self._board = Board(model, self._world)

    def open(self) -> str | None:
        return self._world.control

    def exchange(self, step: int, sensors: Sequence[str]) -> Reply:
        if step != self._board.step + 1:  # as the scheduler assumes of missed steps
            self._board.power_off()
        readings = {name: value for name, value in self._board.serve(step, sensors).items() if value is not None}
        return Reply(Delivery.ANSWERED, readings, self._world.control, truth=self._world.truth)

    def close(self) -> None:
        self._board.power_off()
