"""The simulated system behind a node's sensors."""

from typing import Protocol

import numpy as np

from edgesched.arrays import Value
from edgesched.model import Model
from edgesched.model.sampling import make_sampler

_BLOCK = 256  # steps drawn at a time, as numpy's overhead is most of the cost of one
_LONGEST_GAP = 10_000  # steps; no more of a gap are simulated, so that a node answers in time
_MOST_MOVES = 1_000_000  # likewise, of steps times assets

Seed = int | np.random.SeedSequence | None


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
    """`count` like assets, which move together by the model's own tables. Where no row is given, the first is meant.

    For a given seed, the truth does not depend on what is read.
    """

    def __init__(self, model: Model, seed: Seed = None, count: int = 1, *, one_control: bool = False) -> None:
        self._model, self._sampler, self._count = model, make_sampler(model), count
        self._block = max(_BLOCK // count, 1)
        self._control_names = np.array(list(model.control_index), object)
        self._control_count = 1 if one_control else count
        self._moves, self._noise = np.random.default_rng(seed).spawn(2)
        self._following = self._sampler.start((count,), self._moves)
        self._now = 0  # in the block
        self._draw_block()

    def _draw_block(self) -> None:
        # Each control governs the move out of its step.
        self._controls = self._sampler.controls((self._block, self._control_count), self._moves)
        states = []
        for controls in self._controls:
            states.append(self._following)
            self._following = self._sampler.move(self._following, controls, self._moves)
        self._states = np.concatenate(states)  # [step and row, part]
        self._codes: dict[int, list[float]] = {}  # by sensor, drawn when first read

    @property
    def controls(self) -> list[str]:
        """By row; empty if the model has none."""
        return self._control_names[self._controls[self._now]].tolist() if self._model.controls else []

    @property
    def control(self) -> str | None:
        return next(iter(self.controls), None)

    @property
    def truth(self) -> dict[str, Value]:
        return self.truth_of(0)

    def truth_of(self, row: int) -> dict[str, Value]:
        return self._sampler.truth(self._states[self._now * self._count + row])

    def advance(self, steps: int = 1) -> None:
        longest = max(min(_LONGEST_GAP, _MOST_MOVES // self._count), 1)
        blocks, self._now = divmod(self._now + min(steps, longest), self._block)
        for _ in range(blocks):
            self._draw_block()

    def read(self, sensor: str, row: int = 0, asset: str = "") -> Value:
        """On the scale of `asset`, if the sensor has levels for each."""
        index = self._model.sensor_index[sensor]
        if index not in self._codes:
            uniform = self._noise.random((len(self._states), 2))
            self._codes[index] = self._sampler.read(index, self._states, uniform).tolist()
        own, code = self._model.sensors[index], self._codes[index][self._now * self._count + row]
        return own.response.decode(own.from_common(asset, code))
