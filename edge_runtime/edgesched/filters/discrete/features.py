"""What the network sees: moments of the predicted belief, and the state of the rules."""

from itertools import combinations, product

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters.discrete.events import Event, state_events
from edgesched.model import Model
from edgesched.policies.rules import Rules, RuleState

_WHOLE_BELIEF_STATES = 64
_MOST_PAIRS = 200


def _moment_events(model: Model) -> list[Event]:
    """Each variable's states but the first, then pairs of those while they are few."""
    everything = range(len(model.variables))
    singles = [state_events(model, (variable,))[1:] for variable in everything]
    events = [event for each in singles for event in each]
    pairs = list(combinations(everything, 2))
    if sum(len(singles[a]) * len(singles[b]) for a, b in pairs) <= _MOST_PAIRS:
        events += [first + second for a, b in pairs for first, second in product(singles[a], singles[b])]
    return events


class Features:
    def __init__(self, model: Model, rules: Rules) -> None:
        self._model, self._rules = model, rules
        # A small model shows its whole belief, with square roots to tell small chances apart.
        self._whole = model.state_count <= _WHOLE_BELIEF_STATES
        self.events = state_events(model, tuple(range(len(model.variables)))) if self._whole else _moment_events(model)
        self._tracked = np.flatnonzero(rules.remembers)
        self._warmups = rules.warmups[self._tracked]

    def __call__(self, probabilities: Floats, state: RuleState) -> Floats:
        """[batch, feature], from the [batch, event] probabilities of `events`."""
        parts = self.of_belief(probabilities)
        if self._rules.has_state:
            parts += self.of_rules(state)
        return np.concatenate(parts, axis=1) if len(parts) > 1 else probabilities

    def of_belief(self, probabilities: Floats) -> list[Floats]:
        """The first features, in pieces."""
        return [probabilities, np.sqrt(probabilities)] if self._whole else [probabilities]

    def of_rules(self, state: RuleState) -> list[Floats]:
        """The last features, in [batch, some] pieces."""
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

    def rule_names(self) -> list[str]:
        """A name for each column of `of_rules`."""
        sensors = [self._model.sensors[sensor].name for sensor in self._tracked]
        names = [f"{name} {what}" for what in ("is on", "share of warm-up done", "is ready") for name in sensors]
        if self._rules.choices.budget is not None:
            names += ["balance / capacity", "min(1, balance / twice the dearest read)"]
        if self._rules.max_silence is not None:
            names.append("silent steps / max_silence")
        return names

    def names(self) -> list[str]:
        """A name for each feature, for the ONNX file's metadata."""
        names = [f"P({', '.join(self._describe(variable, state) for variable, state, _ in e)})" for e in self.events]
        return names + [f"sqrt {name}" for name in names if self._whole] + self.rule_names()

    def _describe(self, index: int, state: int) -> str:
        variable = self._model.variables[index]
        value, regime = divmod(state, variable.regimes)
        return f"{variable.name}={variable.values[value]}" + (
            f" in regime {regime + 1}" if variable.regimes > 1 else ""
        )
