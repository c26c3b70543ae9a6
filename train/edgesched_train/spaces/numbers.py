"""Numbers, under a Kalman filter."""

from edgesched.arrays import Floats
from edgesched.filters import Filter, KalmanFilter
from edgesched.filters.base import Own
from edgesched.model.number_sampling import NumberSampler
from edgesched.policies.rules import BANKED_STEPS, Rules
from edgesched_train.simulation.goals import Goal, make_score
from edgesched_train.spaces.base import Gauge, Space

_BANKED_READS = 100  # storms last for days


class NumberSpace(Space):
    objectives = ("error",)
    filter: KalmanFilter

    def default_bank(self, rules: Rules) -> float:
        return min(max(BANKED_STEPS, _BANKED_READS * rules.dearest / rules.income if rules.income else 0), 1e9)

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
