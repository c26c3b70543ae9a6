"""The simulated system behind a node's sensors."""

from typing import Protocol

import numpy as np

from edgesched.arrays import Value
from edgesched.model import Model
from edgesched.model.sampling import Sampler

_BLOCK = 256  # steps drawn at a time, as numpy's overhead is most of the cost of one
_LONGEST_GAP = 10_000  # steps; no more of a gap are simulated, so that a node answers in time


class WorldEnded(Exception):
    """There are no more steps. The text says why."""


class World(Protocol):
    @property
    def control(self) -> str | None:
        """The control that will govern the next move, if it is known."""

    @property
    def truth(self) -> dict[str, Value]: ...

    def advance(self, steps: int = 1) -> None: ...

    def read(self, sensor: str) -> Value | None:
        """A reading of the present state, or None if the sensor has none."""


class ModelWorld:
    """Moves by the model's own tables. For a given seed, the truth does not depend on what is read."""

    def __init__(self, model: Model, seed: int | None = None) -> None:
        self._model, self._sampler = model, Sampler(model)
        self._moves, self._noise = np.random.default_rng(seed).spawn(2)
        self._following = self._sampler.start((1,), self._moves)
        self._now = 0  # in the block
        self._draw_block()

    def _draw_block(self) -> None:
        controls = self._sampler.controls((_BLOCK, 1), self._moves)  # each governs the move out of its step
        states = []
        for control in controls:
            states.append(self._following)
            self._following = self._sampler.move(self._following, control, self._moves)
        self._states, self._controls = np.concatenate(states), controls.ravel().tolist()
        self._visible = self._model.visible(self._states)
        self._codes: dict[int, list[float]] = {}  # by sensor, drawn when first read

    @property
    def control(self) -> str | None:
        return self._model.controls[self._controls[self._now]].name if self._model.controls else None

    @property
    def truth(self) -> dict[str, Value]:
        return self._model.named(self._visible[self._now])

    def advance(self, steps: int = 1) -> None:
        blocks, self._now = divmod(self._now + min(steps, _LONGEST_GAP), _BLOCK)
        for _ in range(blocks):
            self._draw_block()

    def read(self, sensor: str) -> Value:
        index = self._model.sensor_index[sensor]
        if index not in self._codes:
            self._codes[index] = self._sampler.read(index, self._states, self._noise.random((_BLOCK, 2))).tolist()
        return self._model.sensors[index].response.decode(self._codes[index][self._now])
