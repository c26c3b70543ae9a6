"""The simulated system behind a node's sensors."""

from typing import Protocol

import numpy as np

from edgesched.arrays import Value
from edgesched.model import Model
from edgesched.sampling import Sampler


class World(Protocol):
    @property
    def control(self) -> str | None:
        """The control that will govern the next move, if it is known."""

    @property
    def truth(self) -> dict[str, Value]: ...

    def advance(self) -> None: ...

    def read(self, sensor: str) -> Value | None:
        """A reading of the present state, or None if the sensor has none."""


class ModelWorld:
    """Moves by the model's own tables. For a given seed, the truth does not depend on what is read."""

    def __init__(self, model: Model, seed: int | None = None) -> None:
        self._model, self._sampler = model, Sampler(model)
        self._moves, self._noise = np.random.default_rng(seed).spawn(2)
        self._state = self._sampler.start((1,), self._moves)
        self._control = self._sampler.controls((1,), self._moves)

    @property
    def control(self) -> str | None:
        return self._model.controls[self._control.item()].name if self._model.controls else None

    @property
    def truth(self) -> dict[str, Value]:
        return self._model.named(self._model.visible(self._state[0]))

    def advance(self) -> None:
        self._state = self._sampler.move(self._state, self._control, self._moves)
        if self._model.controls:
            self._control = self._sampler.controls((1,), self._moves)

    def read(self, sensor: str) -> Value:
        index = self._model.sensor_index[sensor]
        code = self._sampler.read(index, self._state, self._noise.random((1, 2)))
        return self._model.sensors[index].response.decode(code.item())
