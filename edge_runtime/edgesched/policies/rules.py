"""The scheduling rules: warm-up, cost, budget, silence, alarms and health, as one mask for every policy.

Arrays have a leading batch axis. A *subset* is an index into `Choices.subsets`.
"""

from dataclasses import dataclass, replace

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.errors import InputError, ModelError
from edgesched.model import Model
from edgesched.policies.patrol import Demands, Patrol
from edgesched.policies.silence_limit import SilenceLimit

BANKED_STEPS = 100
"""By default the balance holds this many steps' budget. It always holds the dearest read and what alarms keep back."""
MOST_AMOUNT = 1e18  # of a cost, price or budget
# The right price falls with this power of the budget. For a drifting level it is exact, and for variables measured.
_ELASTICITY, _NUMBERS_ELASTICITY = 0.8, 1.5


@dataclass(frozen=True)
class Choices:
    """What a policy may choose from, and what energy is worth."""

    subsets: tuple[tuple[int, ...], ...]
    budget: float | None = None  # mean cost a step; the empty subset is then among `subsets`
    price: float = 0.0  # of a unit of cost, in units of the objective
    bank: float = BANKED_STEPS  # the steps of budget that may be saved
    guards: bool = True  # whether alarms are followed up, and checked without a `within`; a plain timer's are not
    checks: float = 0.0  # the share of the budget, or of the steps, for alarms with no `within`; 0 is untuned
    assets: int = 1  # of the site that it was trained for; `budget` is each one's share


@dataclass(slots=True)
class RuleState:
    on_for: Ints  # [batch, sensor] powered steps in a row so far, counted up to warm-up + 1
    balance: Floats  # [batch]
    silent: Ints  # [batch] steps since a warm sensor was last asked for

    def __getitem__(self, rows: Ints | slice) -> "RuleState":
        return RuleState(self.on_for[rows], self.balance[rows], self.silent[rows])

    def __setitem__(self, rows: Ints | slice, other: "RuleState") -> None:
        self.on_for[rows], self.balance[rows], self.silent[rows] = other.on_for, other.balance, other.silent


def check_budget(budget: float | None) -> None:
    if budget is not None and not 0 < budget <= MOST_AMOUNT:
        raise InputError(f"The budget is {budget:g}; it must be above 0, and at most {MOST_AMOUNT:g}.")


def _narrow(allowed: Bools | None, wanted: Bools) -> Bools:
    """Apply a weaker rule, in the rows where the stronger ones leave it a choice."""
    both = wanted if allowed is None else allowed & wanted
    return np.where(both.any(axis=1, keepdims=True), both, True if allowed is None else allowed)


def pick(preferences: Floats, allowed: Bools | None) -> Ints:
    """[batch]: the most preferred of the allowed subsets."""
    chosen: Ints = (preferences if allowed is None else np.where(allowed, preferences, -np.inf)).argmax(1)
    return chosen


class Rules:
    def __init__(self, model: Model, choices: Choices) -> None:
        self.model, self.choices = model, choices
        self.trained_budget = choices.budget
        self.max_silence = model.schedule.max_silence if any(choices.subsets) else None
        self.members = np.zeros((len(choices.subsets), len(model.sensors)), bool)  # [subset, sensor]
        for row, subset in zip(self.members, choices.subsets, strict=True):
            row[list(subset)] = True
        always = model.schedule.always
        self.powered = self.members | np.isin(np.arange(len(model.sensors)), always)  # [subset, sensor]
        self.powered_sensors = [tuple(sorted({*subset, *always})) for subset in choices.subsets]
        self.warmups = np.array([sensor.warmup for sensor in model.sensors])
        self._running = np.array([sensor.cost for sensor in model.sensors], float)
        self._switching = np.array([sensor.switch_on_cost for sensor in model.sensors], float)
        self._sum_over = self.members.T.astype(float)
        self._having = np.vstack([self.members.T, np.ones(len(self.members), bool)])  # [sensor, subset]; all have -1
        self._slow = [(sensor, self._having[sensor].astype(int)) for sensor in np.flatnonzero(self.warmups).tolist()]
        self.reads: Bools = np.asarray(self.members.any(axis=1))  # [subset]
        self.askable: Bools = np.asarray(self.members.any(axis=0))  # [sensor]
        self.running_costs: Floats = self._running @ self._sum_over  # [subset]

        self.standing_cost = float(self._running[list(always)].sum())  # of the sensors that are always read
        self._whole_costs = self.running_costs + self.standing_cost
        self.remembers = (self.warmups > 0) | (self._switching > 0)  # [sensor]: does it matter if it is on?
        self.has_memory = bool(self.remembers.any())
        self.has_state = self.has_memory or choices.budget is not None or self.max_silence is not None
        self.can_forbid = choices.budget is not None or self.max_silence is not None or bool(model.alarms)

        cold = self.start(1)
        self.cold_waits: Ints = self.waits(cold)[0]
        self.cold_costs: Floats = self.costs_to_read(cold)[0]
        self.dearest = float(self.cold_costs.max())
        self.first_costs = self.running_costs + self._switching.dot(self._sum_over)
        self.holding_costs: Floats = self.first_costs + self.cold_waits * self.running_costs  # from cold to a reading
        self.set_budget(choices.budget)

    def set_budget(self, budget: float | None) -> None:
        """Policies that were built on these rules follow it. Rules that have a budget must keep one."""
        self.choices = replace(self.choices, budget=budget)
        self.income = 0.0 if budget is None else max(budget - self.standing_cost, 0.0)  # what is left to choose with
        trained = max((self.trained_budget or 0) - self.standing_cost, 0.0)
        elasticity = _NUMBERS_ELASTICITY if self.model.numbers else _ELASTICITY
        self.dearness = (trained / self.income) ** elasticity if trained and self.income else 1.0  # scales the price
        self.patrol = Patrol(self) if self.model.alarms else None
        kept = self.patrol.most_kept if self.patrol and budget is not None else 0
        self.least_capacity = self.dearest + kept
        self.capacity = max(self.choices.bank * self.income, self.least_capacity)
        self.rounding = 1e-12 * self.capacity  # so that ten steps at 0.1 can pay for 1
        self._ample = self.dearest - self.income
        self._silence = None if self.max_silence is None else SilenceLimit(self, self.max_silence)

    @property
    def least_budget(self) -> float:
        """The least that pays for `always`, `max_silence` and each `within`. Alarms' checks also end a silence."""
        least = self.patrol.least_income if self.patrol else 0.0
        if self.max_silence is not None:
            in_time = self.reads & (self.cold_waits <= self.max_silence)
            least = max(least, self.cold_costs[in_time].min(initial=np.inf) / (self.max_silence + 1))
        return self.standing_cost + least

    def check(self, assets: int = 1) -> None:
        """Refuse a budget or a schedule under which these rules could not be kept. It speaks of so many assets."""
        name, budget, limit, patrol = self.model.name, self.choices.budget, self.max_silence, self.patrol
        if limit is not None and not (self.reads & (self.cold_waits <= limit)).any():
            raise ModelError(f"{name}: no sensor warms up within schedule.max_silence = {limit} steps. Raise it.")
        waits = ", ".join(f"alarms.{each.name}.within = {each.within}" for each in self.model.alarms[:8] if each.within)
        if patrol and patrol.is_overbooked:
            raise ModelError(f"{name}: the sensors cannot be warmed up and read in time for {waits} steps. Raise it.")
        if budget is None:
            return
        if budget < self.standing_cost:
            unpaid, remedy = "the sensors in schedule.always", "read fewer of them"
        elif patrol and self.income * (1 + 1e-9) < patrol.least_income:
            unpaid, remedy = f"the checks that {waits} steps demands", "allow a longer wait"
        elif limit is not None and self._silence and not self._silence.can_be_kept:
            unpaid = f"a reading every {limit + 1} steps, as schedule.max_silence = {limit} demands"
            remedy = "allow a longer silence"
        else:
            return
        least = assets * self.least_budget
        enough = float(f"{least:.6g}")
        enough = enough if enough >= least * (1 - 1e-13) else enough * 1.00001
        raise InputError(
            f"{name}: a budget of {assets * budget:g} a step cannot pay for {unpaid}. "
            f"Raise the budget to at least {enough:.6g}, or {remedy}."
        )

    def baseline(self, preferences: Floats) -> Floats:
        """[batch]: the preference for reading nothing or, where that is no choice, for the worst one."""
        least: Floats = (preferences if self.reads.all() else preferences[:, ~self.reads]).min(axis=1)
        return least

    def start(self, batch: int) -> RuleState:
        """Everything off, and nothing banked."""
        return RuleState(np.zeros((batch, len(self.warmups)), int), np.zeros(batch), np.zeros(batch, int))

    def count(self, sensors: Bools) -> Floats:
        """[batch, subset]: how many of these [batch, sensor] it has."""
        counts: Floats = sensors.dot(self._sum_over)
        return counts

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
        left = self.warmups - state.on_for
        for sensor, having in self._slow:
            np.maximum(waits, left[:, sensor, None] * having, out=waits)
        return waits

    def costs_to_read(self, state: RuleState) -> Floats:
        """[batch, subset]: the cost of powering each of its sensors up to its next reading."""
        warming_left = np.maximum(self.warmups - state.on_for, 0)
        costs: Floats = self.costs(state) + (warming_left * self._running).dot(self._sum_over)
        return costs

    def allowed(
        self,
        state: RuleState,
        demands: Demands | None = None,
        unhealthy: Bools | None = None,
        withheld: Bools | None = None,
    ) -> Bools | None:
        """[batch, subset], with at least one in each row; None if all are allowed.

        Exclusions are already gone from the subsets, and [batch, sensor] `withheld` sensors go next. Then come, each
        giving way to those before it: the budget, the silence limit, the `demands`, and avoiding `unhealthy` sensors.
        """
        spare = state.balance if demands is None else state.balance - demands.kept
        is_short = self.choices.budget is not None and spare.min() < self._ample  # else it rules nothing out
        allowed = None if withheld is None else self.count(withheld) == 0
        if is_short:
            needs = self._needs(state)
            affordable = needs <= self._funds(state.balance)
            allowed = affordable if allowed is None else allowed & affordable
        if self._silence and self._silence.is_near(state):
            allowed = _narrow(allowed, self._silence.allowed(state))
        if demands is not None:
            if is_short:
                allowed = _narrow(allowed, needs <= self._funds(spare))
            for wanted in demands.wanted.T:
                has_it = self._having.take(wanted, axis=0)
                allowed = _narrow(_narrow(allowed, has_it), has_it | ~self.reads)  # if it is too dear, save up
        if unhealthy is not None:
            faults = np.where(True if allowed is None else allowed, self.count(unhealthy), np.inf)
            allowed = faults == faults.min(axis=1, keepdims=True)
        return allowed

    def _needs(self, state: RuleState) -> Floats:
        """[batch or 1, subset] funds. A subset is paid for now, and no warm-up starts that could not be finished."""
        if not self.has_memory:
            return self.costs(state)
        needs: Floats = np.maximum(self.costs(state), self.costs_to_read(state) - self.income * self.waits(state))
        return needs

    def _funds(self, balance: Floats) -> Floats:
        funds: Floats = np.maximum(balance[:, None] + self.income, 0) + self.rounding
        return funds

    def balance_after(self, balance: Floats, costs: Floats) -> Floats:
        after: Floats = np.minimum(balance + (self.income - costs), self.capacity)
        return after

    def advance(self, state: RuleState, subsets: Ints) -> tuple[RuleState, Floats]:
        """The state after powering one subset in each row for a step, and what that cost."""
        if not self.has_state:
            return state, self._whole_costs.take(subsets)
        costs = self.running_costs.take(subsets)
        on_for, balance, silent = state.on_for, state.balance, state.silent
        if self.max_silence is not None:
            silent = np.where((self.members[subsets] & self.ready(state)).any(axis=1), 0, silent + 1)
        if self.has_memory:
            powered = self.powered[subsets]
            costs = costs + (powered & (on_for == 0)).dot(self._switching)
            on_for = np.minimum(on_for + 1, self.warmups + 1) * powered
        if self.choices.budget is not None:
            balance = self.balance_after(balance, costs)
        return RuleState(on_for, balance, silent), costs + self.standing_cost if self.standing_cost else costs

    def idle(self, state: RuleState, steps: int) -> RuleState:
        """So many steps with everything off, in which the policy had no say."""
        silent = state.silent
        if self.max_silence is not None:
            # An overdue reading starts at once: the count stops where the quickest warm-up still fits.
            latest = self.max_silence - int(self.cold_waits[self.reads].min())
            silent = np.minimum(silent + min(steps, latest), latest)
        balance = np.minimum(state.balance + steps * self.income, self.capacity)
        return RuleState(np.zeros_like(state.on_for), balance, silent)
