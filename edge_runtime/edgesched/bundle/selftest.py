"""A bundle's self-test: a few fixed steps, whose results must be those seen on the workstation."""

from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters import Filter
from edgesched.policies import Policy, Situation
from edgesched.policies.rules import Rules


@dataclass(frozen=True, eq=False)
class SelfTest:
    marginals: Floats  # [step, value]
    preferences: Floats  # [step, subset]

    def matches(self, other: "SelfTest") -> bool:
        scale = max(1.0, float(np.abs(self.preferences).max(initial=0)))
        return (
            (self.marginals.shape, self.preferences.shape) == (other.marginals.shape, other.preferences.shape)
            and np.allclose(self.marginals, other.marginals, rtol=0, atol=1e-9)
            and np.allclose(self.preferences, other.preferences, rtol=0, atol=1e-3 * scale)
        )


def run_self_test(belief_filter: Filter, rules: Rules, policy: Policy) -> SelfTest:
    steps = list(belief_filter.rehearse())
    preferences = [
        policy(Situation(step, predicted, previous, rules.start(1)))[0]
        for step, (predicted, previous, _) in enumerate(steps, start=1)
    ]
    return SelfTest(np.array([figures for _, _, figures in steps]), np.array(preferences, float))
