"""What the network sees of the state of the rules."""

import numpy as np

from edgesched.arrays import Floats
from edgesched.policies.rules import Rules, RuleState

BALANCE_FEATURES = ("balance / capacity", "min(1, balance / twice the dearest read)")


class RuleFeatures:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._tracked = np.flatnonzero(rules.remembers)
        self._warmups = rules.warmups[self._tracked]

    def __call__(self, state: RuleState) -> list[Floats]:
        """In [batch, some] pieces."""
        rules, parts = self._rules, []
        if rules.has_memory:
            on_for = state.on_for[:, self._tracked]
            parts += [on_for > 0, np.minimum(on_for / np.maximum(self._warmups, 1), 1), on_for >= self._warmups]
        if rules.choices.budget is not None:
            fill = state.balance[:, None] / rules.capacity
            parts += [fill, np.minimum(fill * (rules.capacity / (2 * rules.dearest or 1)), 1)]
        if rules.max_silence is not None:
            parts.append(np.minimum(state.silent[:, None] / max(rules.max_silence, 1), 1))
        return parts

    def names(self) -> list[str]:
        sensors = [self._rules.model.sensors[sensor].name for sensor in self._tracked]
        names = [f"{name} {what}" for what in ("is on", "share of warm-up done", "is ready") for name in sensors]
        if self._rules.choices.budget is not None:
            names += BALANCE_FEATURES
        if self._rules.max_silence is not None:
            names.append("silent steps / max_silence")
        return names
