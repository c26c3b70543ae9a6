"""The one interface of every policy, on the gateway and in batches on the workstation."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters import Beliefs, Filter
from edgesched.policies.rules import Rules, RuleState

_FIRST_SAVINGS = 0.5  # the most of its income that a policy puts by, while it eases in


@dataclass(slots=True)
class Situation:
    """All that a policy may know when it chooses."""

    step: int  # counted from 1
    predicted: Beliefs  # for this step, under its control
    previous: Beliefs  # the posterior of the step before
    rules: RuleState
    saving_for: float = math.inf  # steps since the bank began empty

    def __getitem__(self, rows: slice) -> "Situation":
        return Situation(self.step, self.predicted[rows], self.previous[rows], self.rules[rows], self.saving_for)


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
    eases_in: bool = False  # whether a bank that begins empty counts as shallow, so that it need not fill before a read

    def at(self, rules: Rules, state: RuleState) -> Floats | float:
        """The price: one number, or [batch, 1]. It follows a budget that has changed since training."""
        if not self.scarcity:
            return self.flat
        scarcity = self.scarcity * rules.dearness
        return (self.flat + scarcity) - state.balance[:, None] * (scarcity / (rules.capacity or 1))

    def eased(self, rules: Rules, situation: Situation) -> Situation:
        """As a policy is to see it. While it eases in, its balance is scaled as if the bank were still shallow."""
        if not self.eases_in:
            return situation
        so_far, state = rules.least_capacity + _FIRST_SAVINGS * rules.income * situation.saving_for, situation.rules
        if not so_far < rules.capacity:
            return situation
        balance = np.minimum(state.balance, so_far) * (rules.capacity / so_far)
        return replace(situation, rules=replace(state, balance=balance))
