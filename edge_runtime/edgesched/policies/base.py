"""The one interface of every policy, on the gateway and in batches on the workstation."""

from dataclasses import dataclass
from typing import Protocol

from edgesched.arrays import Floats
from edgesched.filters import Beliefs, Filter
from edgesched.policies.rules import Rules, RuleState


@dataclass(slots=True)
class Situation:
    """All that a policy may know when it chooses."""

    step: int  # counted from 1
    predicted: Beliefs  # for this step, under its control
    previous: Beliefs  # the posterior of the step before
    rules: RuleState

    def __getitem__(self, rows: slice) -> "Situation":
        return Situation(self.step, self.predicted[rows], self.previous[rows], self.rules[rows])


class Policy(Protocol):
    def __call__(self, situation: Situation) -> Floats:
        """[batch, subset] preferences. The most preferred subset that the rules allow is read."""


class PolicySpec(Protocol):
    """A policy as plain data, from which a running one is built."""

    def build(self, belief_filter: Filter, rules: Rules) -> Policy: ...


@dataclass(frozen=True)
class Pricing:
    """What a unit of cost is worth, in units of the objective."""

    flat: float = 0.0
    scarcity: float = 0.0  # added in full when the budget's balance is empty, and not when it is full

    def at(self, rules: Rules, state: RuleState) -> Floats | float:
        """The price: one number, or [batch, 1]. It follows a budget that has changed since training."""
        if not self.scarcity:
            return self.flat
        scarcity = self.scarcity * rules.dearness
        return (self.flat + scarcity) - state.balance[:, None] * (scarcity / (rules.capacity or 1))
