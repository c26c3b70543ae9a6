"""Numbers, under a Kalman filter."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters import Filter, KalmanFilter
from edgesched.filters.base import Own
from edgesched.model.number_sampling import NumberSampler
from edgesched.model.numbers import read_cost
from edgesched.model.objectives import Objective
from edgesched.model.sensors import Sensor
from edgesched.policies.rules import BANKED_STEPS, Rules
from edgesched_train.simulation.goals import Goal, make_score
from edgesched_train.spaces.base import Gauge, Space
from edgesched_train.spaces.number_prices import balanced_price
from edgesched_train.spaces.number_successors import NumberSuccessors

_BANKED_READS = 100  # storms last for days
_SCARCITY = 2  # times the balanced price: the bank is then half full on average, to pay for a storm or take in a calm
_HELD_EPISODES, _HELD_STEPS = 48, 2000


class NumberSpace(Space):
    objectives = ("error",)
    filter: KalmanFilter
    training_share, least_lead = 0.3, 0.05

    def default_bank(self, rules: Rules) -> float:
        return min(max(BANKED_STEPS, _BANKED_READS * rules.dearest / rules.income if rules.income else 0), 1e9)

    def scarcity(self, rules: Rules, objective: Objective) -> float:
        return _SCARCITY * balanced_price(self.filter, rules, objective, self.seed)

    def successors(self, sets: list[tuple[int, ...]]) -> NumberSuccessors:
        return NumberSuccessors(self.filter, sets)

    def gauge(self, belief_filter: Filter, goal: Goal) -> Gauge:
        score, sampler = make_score(goal, belief_filter), NumberSampler(self.model)
        tracked = {each.name: place for place, each in enumerate(self.model.numbers) if not each.helper}

        def measure(beliefs: Own, states: Floats) -> dict[str, Floats]:
            (value, low, high), truth = self.filter.intervals(beliefs), sampler.values(states)
            errors, is_covered = abs(value - truth), (low <= truth) & (truth <= high)
            return {
                **{f"error:{name}": errors[:, place] for name, place in tracked.items()},
                **{f"coverage:{name}": is_covered[:, place] for name, place in tracked.items()},
                "objective": score(beliefs),
            }

        return measure

    def derived(self, means: Mapping[str, float], steps: int) -> dict[str, float]:
        """What a timer that holds the last value must spend for the same error, over an equal share of the cost."""
        model, gaps, savings = self.model, np.arange(1, _HELD_STEPS // 2 + 1), {}
        spent = means["cost"] - sum(model.sensors[each].cost for each in model.schedule.always)
        for number in model.tracked:
            error = means[f"error:{number.name}"]
            timers = [
                (error < errors[0], read_cost(sensor) / np.interp(error, errors, gaps))
                for sensor, errors in self._holding_errors
                if model.numbers[sensor.watches[0]] is number
            ]
            is_paid = timers and spent > 1e-12
            savings[f"saving:{number.name}"] = min(timers)[1] * len(model.tracked) / spent if is_paid else np.nan
        return savings

    @cached_property
    def _holding_errors(self) -> list[tuple[Sensor, Floats]]:
        """For each costly sensor of a tracked number: the [gap - 1] mean errors of holding its last reading."""
        sampler, rng = NumberSampler(self.model), np.random.default_rng(self.seed)
        states = [sampler.start((_HELD_EPISODES,), rng)]
        for _ in range(_HELD_STEPS):
            states.append(sampler.move(states[-1], sampler.controls((), rng), rng))
        half, truths = _HELD_STEPS // 2, sampler.values(np.array(states))
        early, lags, found = np.concatenate(states[:half]), np.unique(np.geomspace(1, half, 25).astype(int)) - 1, []
        for index, sensor in enumerate(self.model.sensors):
            if read_cost(sensor) and not self.model.numbers[sensor.watches[0]].helper:
                read = sampler.read(index, early, rng.random((len(early), 2))).reshape(half, -1)
                misses = [abs(truths[lag : lag + half, :, sensor.watches[0]] - read).mean() for lag in lags]
                means = np.interp(np.arange(half), lags, misses).cumsum() / np.arange(1, half + 1)
                found.append((sensor, np.maximum.accumulate(means)))
        return found
