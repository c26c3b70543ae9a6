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
                for sensor, errors in zip(model.sensors, self._holding_errors, strict=True)
                if model.numbers[sensor.watches[0]] is number and read_cost(sensor)
            ]
            is_paid = timers and spent > 1e-12
            savings[f"saving:{number.name}"] = min(timers)[1] * len(model.tracked) / spent if is_paid else np.nan
        return savings

    @cached_property
    def _holding_errors(self) -> Floats:
        """[sensor, gap - 1]: the mean error of holding its last reading, on a timer with each gap."""
        sampler, rng = NumberSampler(self.model), np.random.default_rng(self.seed)
        states = [sampler.start((_HELD_EPISODES,), rng)]
        for _ in range(_HELD_STEPS):
            states.append(sampler.move(states[-1], sampler.controls((), rng), rng))
        flat, half = np.concatenate(states), _HELD_STEPS // 2
        lags, errors = np.unique(np.geomspace(1, half, 25).astype(int)) - 1, []
        for index, sensor in enumerate(self.model.sensors):
            read = sampler.read(index, flat, rng.random((len(flat), 2))).reshape(len(states), -1)[:half]
            truth = sampler.values(flat)[:, sensor.watches[0]].reshape(len(states), -1)
            errors.append(
                np.interp(np.arange(half), lags, [abs(truth[lag : lag + half] - read).mean() for lag in lags])
            )
        return np.maximum.accumulate(np.cumsum(errors, axis=1) / np.arange(1, half + 1), axis=1)
