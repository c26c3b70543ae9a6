"""The scheduling rules: warm-up, cost, budget, silence and health, as one mask for every policy.

Arrays have a leading batch axis. A *subset* is an index into `Choices.subsets`.
"""

from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.model import Model

BANKED_STEPS = 100
"""The balance can hold this many steps' budget, or the dearest warm-up and read if that is more."""


@dataclass(frozen=True)
class Choices:
    """What a policy may choose from, and what energy is worth."""

    subsets: tuple[tuple[int, ...], ...]
    budget: float | None = None  # mean cost a step; the empty subset is then among `subsets`
    price: float = 0.0  # of a unit of cost, in units of the objective


@dataclass(slots=True)
class RuleState:
    on_for: Ints  # [batch, sensor] powered steps in a row so far, counted up to warm-up + 1
    balance: Floats  # [batch]
    silent: Ints  # [batch] steps since a warm sensor was last asked for

    def __getitem__(self, rows: Ints | slice) -> "RuleState":
        return RuleState(self.on_for[rows], self.balance[rows], self.silent[rows])

    def __setitem__(self, rows: Ints | slice, other: "RuleState") -> None:
        self.on_for[rows], self.balance[rows], self.silent[rows] = other.on_for, other.balance, other.silent


def _narrow(allowed: Bools | None, wanted: Bools) -> Bools:
    """Apply a weaker rule, in the rows where the stronger ones leave it a choice."""
    both = wanted if allowed is None else allowed & wanted
    return np.where(both.any(axis=1, keepdims=True), both, True if allowed is None else allowed)


def pick(preferences: Floats, allowed: Bools | None) -> Ints:
    """[batch]: the most preferred of the allowed subsets."""
    chosen: Ints = (preferences if allowed is None else np.where(allowed, preferences, -np.inf)).argmax(axis=1)
    return chosen


class Rules:
    def __init__(self, model: Model, choices: Choices) -> None:
        self.choices = choices
        self.max_silence = model.schedule.max_silence if any(choices.subsets) else None
        self.members = np.zeros((len(choices.subsets), len(model.sensors)), bool)  # [subset, sensor]
        for row, subset in zip(self.members, choices.subsets, strict=True):
            row[list(subset)] = True
        self.warmups = np.array([sensor.warmup for sensor in model.sensors])
        self._running = np.array([sensor.cost for sensor in model.sensors], float)
        self._switching = np.array([sensor.switch_on_cost for sensor in model.sensors], float)
        self._sum_over = self.members.T.astype(float)
        self._reads = self.members.any(axis=1)
        self.running_costs: Floats = self._running @ self._sum_over  # [subset]

        self.remembers = (self.warmups > 0) | (self._switching > 0)  # [sensor]: does it matter if it is on?
        self.has_memory = bool(self.remembers.any())
        self.has_state = self.has_memory or choices.budget is not None or self.max_silence is not None

        cold = self.start(1)
        self.cold_waits: Ints = self.waits(cold)[0]
        self.cold_costs: Floats = self.costs_to_read(cold)[0]
        self.dearest = float(self.cold_costs.max())
        self.income = choices.budget or 0.0
        self.capacity = max(BANKED_STEPS * self.income, self.dearest)
        self._rounding = 1e-12 * self.capacity  # so that ten steps at 0.1 can pay for 1

    def start(self, batch: int) -> RuleState:
        """Everything off, and nothing banked."""
        return RuleState(np.zeros((batch, len(self.warmups)), int), np.zeros(batch), np.zeros(batch, int))

    def ready(self, state: RuleState) -> Bools:
        """[batch, sensor]: which would give a reading if powered in the coming step."""
        return state.on_for >= self.warmups

    def warming(self, state: RuleState) -> Bools:
        """[batch, sensor]: which are on, and have not yet given a reading."""
        return (state.on_for > 0) & (state.on_for <= self.warmups)

    def costs(self, state: RuleState) -> Floats:
        """[batch or 1, subset]: the cost of the coming step."""
        if not self.has_memory:
            return self.running_costs[None]
        costs: Floats = self.running_costs + ((state.on_for == 0) * self._switching).dot(self._sum_over)
        return costs

    def waits(self, state: RuleState) -> Ints:
        """[batch, subset]: steps before the one in which all of its sensors give a reading."""
        waits = np.zeros((len(state.on_for), len(self.members)), int)
        for sensor in np.flatnonzero(self.warmups):
            np.maximum(
                waits, (self.warmups[sensor] - state.on_for[:, sensor, None]) * self.members[:, sensor], out=waits
            )
        return waits

    def costs_to_read(self, state: RuleState) -> Floats:
        """[batch, subset]: the cost of powering each of its sensors up to its next reading."""
        warming_left = np.maximum(self.warmups - state.on_for, 0)
        costs: Floats = self.costs(state) + (warming_left * self._running).dot(self._sum_over)
        return costs

    def allowed(self, state: RuleState, unhealthy: Bools | None = None, probe: int | None = None) -> Bools | None:
        """[batch, subset], with at least one in each row; None if all are allowed.

        Exclusions are already gone from the subsets. Then come, each giving way to those before it:
        the budget, the silence limit, the `probe` of one sensor, and avoiding the `unhealthy` [sensor].
        """
        allowed = None
        if self.choices.budget is not None:
            allowed = self._affordable(state)
        if self.max_silence is not None:
            allowed = _narrow(allowed, self._keeps_silence_limit(state, self.max_silence))
        if probe is not None:
            allowed = _narrow(allowed, self.members[None, :, probe])
            # Where the probe cannot be paid for yet, save up for it.
            allowed = _narrow(allowed, self.members[None, :, probe] | ~self._reads)
        if unhealthy is not None:
            faults = np.where(True if allowed is None else allowed, unhealthy.dot(self._sum_over)[None], np.inf)
            allowed = faults == faults.min(axis=1, keepdims=True)
        return allowed

    def _affordable(self, state: RuleState) -> Bools:
        """A subset must be paid for now, and no warm-up starts that could not be finished."""
        funds = state.balance[:, None] + (self.income + self._rounding)
        affordable: Bools = self.costs(state) <= funds
        if self.has_memory:
            affordable &= self.costs_to_read(state) <= funds + self.income * self.waits(state)
        return affordable | ~self._reads if self.has_memory else affordable

    def _keeps_silence_limit(self, state: RuleState, limit: int) -> Bools:
        """The subsets after which a reading can still be had in time, and paid for."""
        reads_now = self.ready(state).dot(self._sum_over) > 0
        slack = limit - np.where(reads_now, 0, state.silent[:, None] + 1)  # silent steps left afterwards
        balance = (
            np.inf
            if self.choices.budget is None
            else self._rounding + self._after(state.balance[:, None], self.costs(state))
        )
        waits = self.waits(state)
        by_holding = (waits > 0) & (waits <= slack + 1) & (balance >= waits * (self.running_costs - self.income))
        kept: Bools = by_holding | self.can_read_from_cold(balance, slack)
        return kept

    def can_read_from_cold(self, balance: Floats | float, slack: Ints) -> Bools:
        """Whether saving up, then holding some subset on, gives a reading within `slack` silent steps."""
        possible = np.zeros(slack.shape, bool)
        first_costs = self.running_costs + self._switching.dot(self._sum_over)
        totals = first_costs + self.cold_waits * self.running_costs
        for wait in np.unique(self.cold_waits[self._reads]):
            subset = np.where(self._reads & (self.cold_waits == wait), totals, np.inf).argmin()
            saved = np.minimum(balance + (slack - wait) * self.income, self.capacity + self._rounding)
            needed = max(first_costs[subset] - self.income, totals[subset] - (wait + 1) * self.income)
            possible |= (wait <= slack) & (self.choices.budget is None or saved >= needed)
        return possible

    def _after(self, balance: Floats, costs: Floats) -> Floats:
        after: Floats = np.minimum(balance + (self.income - costs), self.capacity)
        return after

    def advance(self, state: RuleState, subsets: Ints) -> tuple[RuleState, Floats]:
        """The state after powering one subset in each row for a step, and what that cost."""
        costs = self.running_costs.take(subsets)
        on_for, balance, silent = state.on_for, state.balance, state.silent
        if self.max_silence is not None:
            silent = np.where((self.members[subsets] & self.ready(state)).any(axis=1), 0, silent + 1)
        if self.has_memory:
            powered = self.members[subsets]
            costs = costs + (powered & (on_for == 0)).dot(self._switching)
            on_for = np.minimum(on_for + 1, self.warmups + 1) * powered
        if self.choices.budget is not None:
            balance = self._after(balance, costs)
        return RuleState(on_for, balance, silent), costs

    def interrupt(self, state: RuleState) -> RuleState:
        """The sensors lost power. A warm-up cut short was a request all the same, so it ends a silence."""
        silent = np.where(self.warming(state).any(axis=1), 0, state.silent)
        return RuleState(np.zeros_like(state.on_for), state.balance, silent)

    def idle(self, state: RuleState, steps: int) -> RuleState:
        """So many steps with everything off, in which the policy had no say."""
        silent = state.silent
        if self.max_silence is not None:
            # An overdue reading starts at once: the count stops where the quickest warm-up still fits.
            latest = self.max_silence - int(self.cold_waits[self._reads].min())
            silent = np.minimum(silent + min(steps, latest), latest)
        balance = np.minimum(state.balance + steps * self.income, self.capacity)
        return RuleState(np.zeros_like(state.on_for), balance, silent)
