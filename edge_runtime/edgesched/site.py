"""A `Site`: many assets, each with its own belief, health and alarms, on one budget."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from edgesched.bundle import Bundle
from edgesched.errors import InputError, unknown_name
from edgesched.model.budgets import parse_bank, parse_budget
from edgesched.policies import PolicySpec
from edgesched.policies.rules import Choices
from edgesched.posterior import Posteriors
from edgesched.step.advice import Advice, advise
from edgesched.step.allotting import Purse
from edgesched.step.bidding import NONE
from edgesched.step.funding import Funding, SharedFunding
from edgesched.step.group import Controls, Group
from edgesched.step.grouping import assets_by_bundle, distinct_names
from edgesched.step.hearing import Arrivals
from edgesched.step.snapshots import Snapshot
from edgesched.step.state_files import load_state, save_state
from edgesched.watch.unknown_assets import warn_of_unknown


class Site:
    """Call `choose`, power those sensors, and give what they say to `observe`."""

    def __init__(
        self,
        assets: Mapping[str, Bundle],
        budget: float | str | None = None,
        *,
        weights: Mapping[str, float] | None = None,
        bank: float | str | None = None,
        apart: bool = False,
        policy: PolicySpec | None = None,
        choices: Choices | None = None,
        seed: int = 0,
    ) -> None:
        """`budget` is for all assets together; by default it is the sum of their bundles' own.

        `bank` is how long savings may be kept. With `apart` nothing is shared: each asset spends an equal part
        alone, as so many `Scheduler`s would. `policy` and `choices` stand in for the bundles' own.
        """
        weights = weights or {}
        by_bundle = assets_by_bundle(assets, weights)
        self.step_seconds, self.groups = by_bundle[0][0].model.step_seconds, []
        bank = None if bank is None else parse_bank(bank, self.step_seconds)
        for bundle, names in by_bundle:
            warn_of_unknown(bundle.model, names)
            blueprint = bundle.contents.with_policy(policy, choices)
            blueprint = blueprint if bank is None else replace(blueprint, choices=replace(blueprint.choices, bank=bank))
            self.groups.append(
                Group(bundle, blueprint, names, np.array([weights.get(each, 1.0) for each in names]), seed)
            )
        places = {name: (at, row) for at, group in enumerate(self.groups) for row, name in enumerate(group.names)}
        self._places = {name: places[name] for name in assets}
        self._bank, self._shares = bank, len(assets) > 1 and not apart
        self._funding = Funding(self.groups)
        if budget is not None or (self._shares and self.budget is not None):
            self.budget = self.budget if budget is None else budget
        self.reset()

    @classmethod
    def load(
        cls,
        bundle: str | Path | Bundle,
        assets: Iterable[str],
        budget: float | str | None = None,
        *,
        state: str | Path | None = None,
        **options: Any,
    ) -> "Site":
        """Like assets, from the bundle at this path or the built-in of this name. `state` is given to `resume`."""
        names = distinct_names(assets)
        site = cls(
            dict.fromkeys(names, bundle if isinstance(bundle, Bundle) else Bundle.load(bundle)), budget, **options
        )
        if state is not None:
            site.resume(state)
        return site

    def save(self, state: str | Path) -> None:
        save_state(state, self.snapshot())

    def resume(self, state: str | Path) -> None:
        """Carry on from this file, if `save` has written it, and predict across the time since."""
        if saved := load_state(state):
            if "" in saved.snapshots and "" not in self._places:
                raise InputError(f"{state}: was saved by a lone Scheduler. Open it with Scheduler.load.")
            self.restore(saved.snapshots)
            missed = saved.missed_steps(self.step_seconds)
            for group in self.groups if missed == 0 else ():
                group.assets.keep_powered(group.by_row(saved.snapshots))
            self.lose_track() if missed is None else self.skip(missed)

    def reset(self) -> None:
        for group in self.groups:
            group.assets.reset()
            group.reset()
        self._funding.begin({})

    def choose(self, controls: Controls = None, time: datetime | None = None) -> dict[str, list[str]]:
        """Advance one step, and name the sensors to power, for each asset that has any."""
        groups, given = self.groups, self._controls(controls)
        situations = [group.assets.predict(own, time) for group, own in zip(groups, given, strict=True)]
        wanted: dict[str, list[str]] = {}
        for group, subsets in zip(groups, self._funding.choose(situations), strict=True):
            wanted |= group.commit(subsets)
        return wanted

    def rank(self, controls: Controls = None, time: datetime | None = None, most: int | None = None) -> list[Advice]:
        """Each asset's best reading for the coming step, the most pressing first. It does not advance time."""
        given = zip(self.groups, self._controls(controls), strict=True)
        bids = self._funding.bids([group.assets.foresee(own, time) for group, own in given])
        places = [
            (group, own, row) for group, own in zip(self.groups, bids, strict=True) for row in range(len(group.names))
        ]
        order, standing, _, _ = Purse.order(bids)
        return [
            advise(group.assets, row, own.subsets[row], float(own.worth[row]), True, own.demands, group.names[row])
            for group, own, row in (places[place] for place in order[standing < NONE][:most])
        ]

    def _controls(self, controls: Controls) -> list[Any]:
        for name in controls if isinstance(controls, Mapping) else ():
            self.find(name)
        return [group.controls(controls) for group in self.groups]

    def observe(self, readings: Mapping[str, Mapping[str, object]]) -> Posteriors:
        """Apply each asset's readings. One that is left out, None or NaN is no evidence."""
        arrivals: dict[Group, Arrivals] = {group: {} for group in self.groups}
        if not hasattr(readings, "items"):
            raise InputError(
                f'observe takes readings by asset, such as {{"p1": {{"flow": 21.5}}}}, not {readings!r:.60}.'
            )
        for name, own in readings.items():
            group, row = self.find(name)
            group.assets.sort(own, row, arrivals[group])
        is_alone = len(self._places) == 1
        return Posteriors(
            self._places, [(group.names, group.observe(each, is_alone=is_alone)) for group, each in arrivals.items()]
        )

    def find(self, asset: str) -> tuple[Group, int]:
        """The asset's batch, and its row there."""
        if asset not in self._places:
            raise InputError(unknown_name("asset", asset, islice(self._places, 1000)))
        at, row = self._places[asset]
        return self.groups[at], row

    def _sensors(self, asset: str, names: Collection[str] | None) -> tuple[Group, int, list[int]]:
        group, row = self.find(asset)
        names = group.sensor_names if names is None else [names] if isinstance(names, str) else names
        return group, row, [group.bundle.model.find_sensor(name) for name in names]

    def ready(self, asset: str) -> list[str]:
        """Between `choose` and `observe`: the asset's chosen sensors that are warm, and owe a reading."""
        group, row = self.find(asset)
        return [group.sensor_names[sensor] for sensor in group.assets.awaited.get(row, ())]

    def unanswered(self, asset: str, sensors: Collection[str] | None = None, *, sent: bool = True) -> None:
        """Before `observe`: the link failed for these sensors, or for all. None is blamed. What is unsent is free."""
        group, row, places = self._sensors(asset, sensors)
        group.assets.excuse(row, places, sent=sent)

    def power_lost(self, asset: str, sensors: Collection[str] | None = None, *, powered_again: bool = False) -> None:
        """As `Scheduler.power_lost`, for these sensors or for all."""
        group, row, places = self._sensors(asset, sensors)
        group.assets.power_lost(row, places, powered_again=powered_again)

    def withhold(self, asset: str, sensors: Collection[str] | None = None) -> None:
        """From now on these are never chosen, as something else decides when they are read."""
        group, row, places = self._sensors(asset, sensors)
        group.assets.withhold(row, places)

    def avoid(self, asset: str, sensors: Collection[str]) -> None:
        """Until the next call for this asset, choose other sensors than these where there is a choice."""
        group, row, places = self._sensors(asset, sensors)
        group.assets.avoid(row, places)

    def expect(self, asset: str, sensors: Collection[str], cost: float = 0.0) -> None:
        """Before `observe`: these owe a reading though they were not chosen, and `cost` is charged for that."""
        group, row, places = self._sensors(asset, sensors)
        group.expect(row, places)
        group.assets.charge(row, cost)

    def skip(self, steps: int) -> None:
        """Predict across missed steps, with unknown controls and every sensor off."""
        for group in self.groups:
            group.assets.skip(steps)
        self._funding.skip(steps)

    def lose_track(self) -> None:
        """After a gap of unknown length: keep each belief, but less sure. Alarms hold, and are checked at once."""
        for group in self.groups:
            group.assets.tracker.lose_track()

    def snapshot(self) -> dict[str, Snapshot]:
        share, price = self._funding.share, self._funding.price
        return {name: each for group in self.groups for name, each in group.snapshots(share, price).items()}

    def restore(self, snapshots: Mapping[str, Snapshot]) -> None:
        """Carry on with every sensor off. An asset with no snapshot starts afresh. Other snapshots are ignored."""
        latest = max(snapshots.values(), key=lambda each: each.step, default=None)
        step, time = (latest.step, latest.time) if latest else (0, None)
        own = [group.by_row(snapshots) for group in self.groups]
        for apply in [group.assets.restored(each, step, time) for group, each in zip(self.groups, own, strict=True)]:
            apply()
        for group, each in zip(self.groups, own, strict=True):
            group.reset(each)
        self._funding.begin(snapshots)

    @property
    def assets(self) -> Collection[str]:
        return self._places.keys()

    @property
    def step(self) -> int:
        return self.groups[0].assets.tracker.step

    @property
    def cost(self) -> float:
        """Of the current step, for all assets."""
        return self._funding.cost

    def cost_of(self, asset: str) -> float:
        group, row = self.find(asset)
        return float(group.assets.costs[row])

    @property
    def balance(self) -> float:
        """The budget's banked balance; 0 if there is no budget."""
        return self._funding.balance

    @balance.setter
    def balance(self, balance: float) -> None:
        self._funding.set_balance(balance)

    @property
    def budget(self) -> float | None:
        """The mean cost a step, for all assets. A new one holds from the next step on."""
        return self._funding.budget

    @budget.setter
    def budget(self, budget: float | str | None) -> None:
        self._set_budget(None if budget is None else parse_budget(budget, self.step_seconds), strict=True)

    def squeeze(self, budget: float | str) -> None:
        """Set the budget even if it cannot pay for `max_silence` and `within`. Alarms then go blind between checks."""
        self._set_budget(parse_budget(budget, self.step_seconds), strict=False)

    def _set_budget(self, amount: float | None, *, strict: bool) -> None:
        if amount is not None and self._shares and not isinstance(self._funding, SharedFunding):
            self._funding = SharedFunding(self.groups, amount, self._bank, strict=strict)
        else:
            funding = Funding(self.groups) if amount is None else self._funding
            funding.set_budget(amount, strict=strict)
            self._funding = funding
