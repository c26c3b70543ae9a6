"""Many simulated episodes at once, on the gateway's own filter and rules."""

from collections.abc import Callable

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.filters import ExactFilter, Filter
from edgesched.filters.discrete.weights import Weighted
from edgesched.model.sampling import make_sampler
from edgesched.policies import Policy, Situation
from edgesched.policies.rules import Rules, pick
from edgesched.step.tracker import Tracker

Seed = int | tuple[int, ...]


class Episodes(Tracker):
    """Call `begin_step`, then `finish_step`. Simulated sensors are sound, so no reading needs judging.

    The truth, the controls and each sensor's noise depend on the seed alone, never on what is read,
    so policies can be compared on the same episodes. With `copies`, each episode is there that many
    times: row r is episode r % count.
    """

    def __init__(self, belief_filter: Filter, rules: Rules, count: int, seed: Seed, copies: int = 1) -> None:
        super().__init__(belief_filter, rules, count * copies)
        self._sampler, self._rng = make_sampler(belief_filter.model), np.random.default_rng(seed)
        self._episode_of_row = np.tile(np.arange(count), copies)
        self._truth: Floats = self._sampler.start((count,), self._rng)
        self.steer: Callable[[int, Floats, Floats], None] | None = None  # edits each step's move of the truth
        self.is_heard = np.ones(count * copies, bool)  # rows that no longer matter can be spared their readings

    @property
    def truth(self) -> Ints:
        """[row, part] states."""
        truth: Ints = self._truth[self._episode_of_row]
        return truth

    def begin_step(self) -> Situation:
        """Draw the controls, move the truth, and predict."""
        controls = self._sampler.controls((len(self._truth),), self._rng)
        before, self._truth = self._truth, self._sampler.move(self._truth, controls, self._rng)
        if self.steer:
            self.steer(self.step + 1, before, self._truth)
        times = self._sampler.times(self._truth)
        return self.predict(controls[self._episode_of_row], None if times is None else times[self._episode_of_row])

    def finish_step(self, subsets: Ints) -> Floats:
        """Power one subset in each row, read its warm sensors, and update. Returns the costs."""
        reading = self.rules.powered[subsets] & self.rules.ready(self.state) & self.is_heard[:, None]
        costs = self.commit(subsets)
        noise = self._rng.random((reading.shape[1], len(self._truth), 2))
        for sensor in np.flatnonzero(reading.any(axis=0)).tolist():
            rows = np.flatnonzero(reading[:, sensor])
            episodes = self._episode_of_row[rows]
            codes = self._sampler.read(sensor, self._truth[episodes], noise[sensor, episodes])
            self.update(sensor, codes, None if len(rows) == self.batch else rows)
        self.settle()
        return costs

    def play_step(self, policy: Policy) -> tuple[Ints, Floats]:
        """A whole step under a policy: the subsets chosen, and their costs."""
        subsets = pick(policy(self.begin_step()), self.allowed())
        return subsets, self.finish_step(subsets)

    def restart(self, rows: Ints, weights: Floats | None = None) -> None:
        """Begin these episodes again: from the initial belief, or from [row, state] `weights` on an exact filter."""
        super().restart(rows)
        if weights is None:
            self._truth[rows] = self._sampler.start((len(rows),), self._rng)
            return
        assert isinstance(self.filter, ExactFilter)
        self.beliefs[rows] = Weighted(weights)
        drawn = [self._rng.choice(len(row), p=row) for row in weights]
        for variable in range(len(self.filter.model.sizes)):
            self._truth[rows, variable] = self.filter.grid.digit(variable)[drawn]
