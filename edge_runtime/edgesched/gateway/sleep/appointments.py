"""When each sleeping node is next wanted. There is no I/O here, and time is in steps.

A node cannot be asked, so its next wake is settled while it is awake. That is the first step at which a reading would
be worth its price, or at which an alarm wants one, and for which the calendar can pay.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Value
from edgesched.gateway.sleep.calendar import Calendar
from edgesched.gateway.sleep.foresight import Foresight
from edgesched.gateway.sleep.pricing import LAGS, WakePrice, sleeps_at
from edgesched.site import Site

_LONGEST_SLEEP = 8  # times the mean that the budget allows, so that a node which has died is noticed
_LATENESS = 0.1  # the share of its sleep by which a node may be late before its reading counts as missed
_FOLLOW_UPS_KEPT = 4  # as for polled sensors
_LEAST_RATE = 0.25  # of the income, however deep the debt


@dataclass(eq=False)
class SleepingNode:
    asset: str
    sensors: tuple[str, ...]
    topic: str  # on which it is told
    longest: int | None  # steps of sleep
    due: int | None = None  # the step for which it is wanted
    sleep: int = 1  # steps, up to `due`
    is_paid: bool = True  # whether the wake at `due` has been charged
    missed_at: float = math.inf  # the step at which its silence next counts against it


class Appointments:
    def __init__(self, site: Site, nodes: Sequence[SleepingNode]) -> None:
        self._site, self._nodes = site, nodes
        self._seats: dict[SleepingNode, tuple[Foresight, int, float]] = {}  # with the asset's row and weight
        self._costs: dict[SleepingNode, float] = {}
        foresights: dict[object, Foresight] = {}
        claim = 0.0
        for node in nodes:
            group, row = site.find(node.asset)
            model = group.bundle.model
            sensors = tuple(sorted(model.sensor_index[name] for name in node.sensors))
            if (group, sensors) not in foresights:
                foresights[group, sensors] = Foresight(group.assets, sensors)
            self._seats[node] = foresights[group, sensors], row, float(group.weights[row])
            self._costs[node] = sum(model.sensors[each].cost + model.sensors[each].switch_on_cost for each in sensors)
            claim += group.weights[row] * len(sensors) / (len(model.sensors) - len(model.schedule.passive))
        self._share = claim / sum(float(group.weights.sum()) for group in site.groups)
        self._calendar = Calendar(site.step, self._share * site.balance)
        self._pricing, self._price = WakePrice(len(nodes)), (-1, 0.0)  # with the step that it was found for
        self._round_cost, self._dearest = sum(self._costs.values()), max(self._costs.values())
        self._woken: dict[SleepingNode, bool] = {}  # for the coming step, and whether it is still to be charged
        self._follow_budget()

    def _follow_budget(self) -> None:
        """The nodes get their assets' share of the budget, by weight. Polled sensors have what they leave."""
        budget, calendar = self._site.budget, self._calendar
        self._reserve, self._mean_sleep = 0.0, 1.0
        calendar.income = calendar.capacity = math.inf
        if budget is not None and self._round_cost:
            bank = max(group.assets.rules.choices.bank for group in self._site.groups)
            calendar.income = self._share * budget
            calendar.capacity = max(bank * calendar.income, 2 * _FOLLOW_UPS_KEPT * self._dearest)
            self._reserve = min(_FOLLOW_UPS_KEPT * math.sqrt(len(self._nodes)) * self._dearest, calendar.capacity / 4)
            self._mean_sleep = max(self._round_cost / calendar.income, 1.0)

    def adopt(self, node: SleepingNode, due: int) -> None:
        """Hold to what an earlier run promised."""
        self._promise(node, self._site.step, max(due, self._site.step + 1))

    def invite(self, nodes: Collection[SleepingNode]) -> None:
        """Give these, which have no appointment, the first that can be paid for."""
        for node in nodes:
            self._promise(node, self._site.step, self._calendar.earliest(self._site.step + 1, self._costs[node]))
            node.missed_at += self._mean_sleep  # it may be asleep, and not know

    def has_woken(self, node: SleepingNode) -> bool:
        return node in self._woken

    def wake(self, readings: Mapping[SleepingNode, Mapping[str, Value]], *, in_step: bool) -> None:
        """Settle the next wake of these nodes. Their readings are for the step in hand, or else for the coming one."""
        by_kind = defaultdict(list)
        for node in readings:
            is_late = node.is_paid and node.due is not None and self._site.step < node.due + node.sleep / 2
            self._woken[node] = not is_late  # a late wake was charged when it was missed
            self._release(node)
            self._calendar.book(self._calendar.step, self._costs[node] * self._woken[node])
            by_kind[self._seats[node][0]].append(node)
        for foresight, nodes in by_kind.items():
            self._plan(foresight, nodes, [readings[node] for node in nodes], in_step)

    def _plan(
        self, foresight: Foresight, nodes: list[SleepingNode], readings: list[Mapping[str, Value]], in_step: bool
    ) -> None:
        step = self._site.step + (not in_step)
        rows, weights = (np.array([self._seats[node][part] for node in nodes]) for part in (1, 2))
        costs = np.array([self._costs[node] for node in nodes])
        beliefs, is_urgent, is_useless = foresight.hear(rows, readings, is_predicted=in_step)
        usual = math.ceil(_LONGEST_SLEEP * max(self._mean_sleep, 8))
        limits = np.array([min(node.longest or usual, foresight.longest) for node in nodes])
        worth = foresight.gains(beliefs, int(limits.max())) * (weights / np.maximum(costs, 1e-100))[:, None]
        limits = np.where(is_urgent, 1, limits)
        # Doubt grows for ever about a sensor that tells nothing, so it is tried again only at the mean pace.
        worth[is_useless] = np.where(self._mean_sleep > LAGS, -1.0, np.inf)
        worth[limits[:, None] <= LAGS] = np.inf
        self._pricing.remember(worth, costs)
        sleeps = np.minimum(sleeps_at(worth, self._price_at(step, nodes[0])), limits)
        for node, sleep, limit, cost in zip(nodes, sleeps.tolist(), limits.tolist(), costs.tolist(), strict=True):
            due = self._calendar.earliest(step + sleep, cost + self._reserve)
            if due > step + limit:  # this is what the reserve is kept for
                due = self._calendar.earliest(step + limit, cost)
            self._promise(node, step, due)

    def _price_at(self, step: int, node: SleepingNode) -> float:
        """Savings lower the price, and debts raise it. It is never below the bundle's own."""
        calendar = self._calendar
        if self._price[0] != step and math.isfinite(calendar.income):
            surplus = (calendar.balance - 2 * self._reserve) / (calendar.capacity / 2)
            self._price = step, self._pricing.price(calendar.income * max(1 + surplus, _LEAST_RATE))
        own = self._site.find(node.asset)[0].assets.rules.choices.price
        return max(self._price[1] * math.isfinite(calendar.income), own)

    def _promise(self, node: SleepingNode, step: int, due: int) -> None:
        node.due, node.sleep, node.is_paid = due, due - step, False
        node.missed_at = due + math.ceil(_LATENESS * node.sleep)
        self._calendar.book(due, self._costs[node])

    def _release(self, node: SleepingNode) -> None:
        if not node.is_paid and node.due is not None:
            self._calendar.book(node.due, -self._costs[node])
        node.is_paid = True

    def settle(self, *, can_hear: bool) -> list[SleepingNode]:
        """Between the site's `choose` and `observe`: charge the wakes, and give the nodes whose reading is missed."""
        site, missed = self._site, []
        spent = 0.0
        for node, is_owed in self._woken.items():
            site.expect(node.asset, node.sensors, self._costs[node] * is_owed)
            spent += self._costs[node] * is_owed
        self._calendar.book(self._calendar.step, -spent)
        self._woken = {}
        for node in [each for each in self._nodes if each.missed_at <= site.step]:
            cost = self._costs[node] * (not node.is_paid)  # it may well have woken unheard
            self._release(node)
            site.expect(node.asset, node.sensors if can_hear else (), cost)
            # A node that got no answer sleeps for a time of its own, so a short appointment says little of that.
            spent, node.missed_at = spent + cost, site.step + max(node.sleep, self._mean_sleep) + 1
            missed += [node] * can_hear
        self._calendar.settle(site.step, spent)
        self._follow_budget()
        return missed
