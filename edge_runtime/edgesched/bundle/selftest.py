"""A bundle's self-test: a few fixed steps, whose results must be those seen on the workstation."""

from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters import Beliefs, ExactFilter, Filter
from edgesched.policies import Policy, Situation
from edgesched.policies.rules import Rules


@dataclass(frozen=True, eq=False)
class SelfTest:
    marginals: Floats  # [step, value]
    preferences: Floats  # [step, subset]

    def matches(self, other: "SelfTest") -> bool:
        scale = max(1.0, float(np.abs(self.preferences).max()))
        return (
            (self.marginals.shape, self.preferences.shape) == (other.marginals.shape, other.preferences.shape)
            and np.allclose(self.marginals, other.marginals, rtol=0, atol=1e-9)
            and np.allclose(self.preferences, other.preferences, rtol=0, atol=1e-3 * scale)
        )


def run_self_test(belief_filter: Filter, rules: Rules, policy: Policy) -> SelfTest:
    """No random numbers are used, since their streams may differ between versions of numpy."""
    model = belief_filter.model
    ramp = 1.0 + np.arange(belief_filter.width) % 7
    beliefs = Beliefs(ramp[None] / ramp.sum())
    if not isinstance(belief_filter, ExactFilter):
        pattern = np.arange(belief_filter.width)[:, None] // (1 + np.arange(len(model.sizes)) % 11)
        beliefs.states = (pattern % model.sizes)[None].astype(np.min_scalar_type(max(model.sizes)))

    marginals, preferences = [], []
    for step, control in enumerate((0, len(model.controls) - 1), start=1):
        predicted = belief_filter.predict(beliefs, control) if beliefs.states is None else beliefs
        preferences.append(policy(Situation(step, predicted, beliefs, rules.start(1)))[0].astype(float))
        sensor = model.sensors[step % len(model.sensors)]
        beliefs, _ = belief_filter.condition(predicted, sensor.watches, 0.1 + sensor.response.table.T[:1])
        marginals.append(belief_filter.marginals(beliefs)[0])
    return SelfTest(np.array(marginals), np.array(preferences))
