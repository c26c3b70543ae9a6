"""Drawing numbers and their readings from a model, for simulators."""

import math

import numpy as np

from edgesched.arrays import Floats, Ints, Value
from edgesched.model import Model
from edgesched.model.linear import System, fading
from edgesched.model.numbers import DAY, UNREST_HALF_LIFE, harmonics

_UNREST_SD = 0.6  # of the logarithm of the noise scale, about as in logs of air and river water
_REACH = 2.0  # spreads from its start, at which a level turns back


class NumberSampler:
    """A state is a [..., part] float array: the Kalman filter's state, then each number's log noise scale."""

    def __init__(self, model: Model) -> None:
        self._model = model
        system = self._system = System(model.numbers, model.step_seconds)
        self._size, self._restless = len(system.move), _UNREST_SD * np.array([each.adapts for each in model.numbers])
        self._own_sds = system.owns * np.sqrt(system.noise)
        # A level that drifted for ever would leave all that the model describes.
        reach = _REACH * np.sqrt(system.prior[system.levels]) + 100 * np.sqrt(system.noise[system.levels])
        self._lowest = np.maximum(-reach, system.range[0] - system.start)
        self._width = np.maximum(np.minimum(reach, system.range[1] - system.start) - self._lowest, 1e-100)

    def start(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        sds = np.concatenate([np.sqrt(self._system.prior), self._restless])
        states = sds * rng.standard_normal((*shape, len(sds)))
        states[..., self._system.clock] = harmonics(rng.random(shape) * DAY, self._system.harmonics)
        states[..., : self._size] = self._turned_back(states)[..., : self._size] @ self._system.settled.T
        return states

    def controls(self, shape: tuple[int, ...], rng: np.random.Generator) -> Ints:
        return np.zeros(shape, np.intp)

    def move(self, states: Floats, controls: Ints, rng: np.random.Generator) -> Floats:
        system, size, kept = self._system, self._size, fading(UNREST_HALF_LIFE).item()
        moved = rng.standard_normal(states.shape)
        moved[..., size:] *= self._restless * math.sqrt(1 - kept**2)
        moved[..., size:] += kept * states[..., size:]
        moved[..., :size] *= np.exp(moved[..., size:] - self._restless**2) @ self._own_sds
        moved[..., :size] += states[..., :size] @ system.move.T + system.trend
        if (times := self.times(moved)) is not None:  # the filter's clock fades, but the true one does not
            moved[..., system.clock] = harmonics(times, system.harmonics)
        return self._turned_back(moved)

    def times(self, states: Floats) -> Floats | None:
        """Each state's time of day in seconds, where the model has a daily pattern."""
        return self._system.time_of_day(states) if self._system.harmonics else None

    def _turned_back(self, states: Floats) -> Floats:
        folded = (states[..., self._system.levels] - self._lowest) % (2 * self._width)
        states[..., self._system.levels] = self._lowest + np.minimum(folded, 2 * self._width - folded)
        return states

    def values(self, states: Floats) -> Floats:
        """[..., number] in the user's units."""
        return self._system.in_units(states[..., : self._size] @ self._system.show.T + self._system.start)

    def truth(self, state: Floats) -> dict[str, Value]:
        pairs = zip(self._model.numbers, self.values(state).tolist(), strict=True)
        return {number.name: value for number, value in pairs if not number.helper}

    def read(self, sensor: int, states: Floats, uniform: Floats) -> Floats:
        """Readings of [count, part] states, from [count, 2] uniform numbers."""
        chosen = self._model.sensors[sensor]
        return chosen.response.draw(self.values(states)[:, chosen.watches[0]], uniform, chosen.plausible)
