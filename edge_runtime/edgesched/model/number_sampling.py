"""Drawing numbers and their readings from a model, for simulators."""

import math

import numpy as np

from edgesched.arrays import Floats, Ints, Value
from edgesched.model import Model
from edgesched.model.linear import System, fading
from edgesched.model.numbers import DAY, UNREST_HALF_LIFE, harmonics

_UNREST_SD = 0.6  # of the logarithm of the noise scale, about as in logs of air and river water
_SPREADS, _DRIFTS = 2, 30  # a level turns back at the further of these from its start
_CEILING = 3  # spreads


class NumberSampler:
    """A state is a [..., part] float array: the Kalman filter's state, then each number's log noise scale."""

    def __init__(self, model: Model) -> None:
        self._model = model
        system = self._system = System(model.numbers, model.step_seconds)
        self._size, self._restless = len(system.move), _UNREST_SD * np.array([each.adapts for each in model.numbers])
        self._own_sds = system.owns * np.sqrt(system.noise)
        # A level that drifted for ever would leave all that the model describes, so it keeps to its range or near by.
        spreads, drifts = np.sqrt([system.prior[system.levels], system.noise[system.levels]])
        is_free = np.isfinite(system.range).all(axis=0) | [each.half_life is not None for each in model.numbers]
        reach = np.maximum(_SPREADS * spreads, _DRIFTS * drifts) * np.where(is_free, 100, 1)
        self._lowest, highest = np.clip(system.range - system.start, -reach, reach)
        self._width = np.maximum(highest - self._lowest, 1e-100)
        # On a proportional scale, the rare sum of all parts at their highest would be absurd.
        days = np.abs(system.show[:, system.clock]).sum(axis=1)
        is_straight = [each.warp.is_straight for each in model.numbers]
        self._ceilings = np.where(is_straight, np.inf, np.maximum(_CEILING * spreads, _DRIFTS * drifts) + days)

    def start(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        sds = np.concatenate([np.sqrt(self._system.prior), self._restless])
        states = sds * rng.standard_normal((*shape, len(sds)))
        states[..., self._system.clock] = harmonics(rng.random(shape) * DAY, self._system.harmonics)
        states[..., : self._size] = self._turned_back(states)[..., : self._size] @ self._system.settled.T
        return self._turned_back(states)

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
        # One with a trend starts again from the other end, as a tank is refilled.
        is_refilled = (folded > self._width) & (self._system.trend[self._system.levels] != 0)
        kept = np.where(is_refilled, folded - self._width, np.minimum(folded, 2 * self._width - folded))
        states[..., self._system.levels] = self._lowest + kept
        excess = np.maximum(states[..., : self._size] @ self._system.show.T - self._ceilings, 0)
        states[..., self._system.levels] -= np.minimum(2 * excess, excess + self._system.step_sd)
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
        index, number = chosen.watches[0], self._model.numbers[chosen.watches[0]]
        values = number.warp.undo(states[:, : self._size] @ self._system.show[index] + self._system.start[index])
        return chosen.response.draw(values.clip(*number.range), uniform, chosen.plausible)
