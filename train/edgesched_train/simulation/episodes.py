"""Many simulated episodes at once, on the gateway's own filter and rules."""

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.filters import Filter
from edgesched.model.sampling import Sampler
from edgesched.policies import Policy, Situation
from edgesched.policies.rules import Rules, pick


class Episodes:
    """Call `begin_step`, then `finish_step`.

    The truth, the controls and each sensor's noise depend on the seed alone, never on what is read,
    so policies can be compared on the same episodes. With `copies`, each episode is there that many
    times: row r is episode r % count.
    """

    def __init__(
        self, belief_filter: Filter, rules: Rules, count: int, seed: int | tuple[int, ...], copies: int = 1
    ) -> None:
        self.filter, self.rules = belief_filter, rules
        self._sampler, self._rng = Sampler(belief_filter.model), np.random.default_rng(seed)
        self._episode_of_row = np.tile(np.arange(count), copies)
        self._truth = self._sampler.start((count,), self._rng)
        self.beliefs = belief_filter.start(count * copies)
        self.state = rules.start(count * copies)
        self.step = 0
        self._watching: dict[tuple[int, ...], list[int]] = {}
        for index, sensor in enumerate(belief_filter.model.sensors):
            self._watching.setdefault(sensor.watches, []).append(index)

    @property
    def truth(self) -> Ints:
        """[row, variable] states."""
        truth: Ints = self._truth[self._episode_of_row]
        return truth

    def begin_step(self) -> Situation:
        """Draw the controls, move the truth, and predict."""
        controls = self._sampler.controls((len(self._truth),), self._rng)
        self._truth = self._sampler.move(self._truth, controls, self._rng)
        previous = self.beliefs
        self.beliefs = self.filter.predict(previous, controls[self._episode_of_row])
        self.step += 1
        return Situation(self.step, self.beliefs, previous, self.state)

    def finish_step(self, subsets: Ints) -> Floats:
        """Power one subset in each row, read its warm sensors, and update. Returns the costs."""
        reading = self.rules.members[subsets] & self.rules.ready(self.state)
        self.state, costs = self.rules.advance(self.state, subsets)
        noise = self._rng.random((reading.shape[1], len(self._truth), 2))
        in_use = set(reading.nonzero()[1].tolist())
        for watches, sensors in self._watching.items():
            if used := [sensor for sensor in sensors if sensor in in_use]:
                self._read(watches, used, reading, noise)
        return costs

    def play_step(self, policy: Policy) -> tuple[Ints, Floats]:
        """A whole step under a policy: the subsets chosen, and their costs."""
        situation = self.begin_step()
        subsets = pick(policy(situation), self.rules.allowed(self.state))
        return subsets, self.finish_step(subsets)

    def _read(self, watches: tuple[int, ...], sensors: list[int], reading: Bools, noise: Floats) -> None:
        """One update, in place, for all the sensors that watch the same variables."""
        rows = np.flatnonzero(reading[:, sensors].any(axis=1))
        likelihood = np.ones((len(rows), self.filter.model.combinations(watches)))
        for sensor in sensors:
            among = np.flatnonzero(reading[rows, sensor]) if len(sensors) > 1 else slice(None)
            episodes = self._episode_of_row[rows[among]]
            codes = self._sampler.read(sensor, self._truth[episodes], noise[sensor, episodes])
            likelihood[among] *= self.filter.model.sensors[sensor].response.likelihood(codes)
        self.beliefs[rows] = self.filter.condition(self.beliefs[rows], watches, likelihood)[0]

    def restart(self, rows: Ints, weights: Floats | None = None) -> None:
        """Begin these episodes again: from the initial belief, or from [row, state] `weights` on an exact filter."""
        self.beliefs[rows] = self.filter.start(len(rows))
        self.state[rows] = self.rules.start(len(rows))
        if weights is None:
            self._truth[rows] = self._sampler.start((len(rows),), self._rng)
            return
        self.beliefs.weights[rows] = weights
        drawn = [self._rng.choice(len(row), p=row) for row in weights]
        for variable, size in enumerate(self.filter.model.sizes):
            self._truth[rows, variable] = self.filter.spread(self.beliefs, (variable,), np.arange(size))[drawn]
