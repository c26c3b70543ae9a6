"""The assets of a site that run the same bundle."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.bundle import Blueprint, Bundle
from edgesched.model import UNKNOWN
from edgesched.step.assets import Assets
from edgesched.step.bidding import Bidder
from edgesched.step.findings import Findings
from edgesched.step.hearing import Arrivals
from edgesched.step.snapshots import Snapshot
from edgesched.watch.silence import Silence

Controls = Mapping[str, str | None] | str | None
"""One control for all assets, or each one's own. None, or one that is left out, is unknown."""


class Group:
    def __init__(self, bundle: Bundle, blueprint: Blueprint, names: Sequence[str], weights: Floats, seed: int) -> None:
        self.bundle, self.names, self.weights = bundle, names, weights
        self.assets = Assets(blueprint, len(names), seed)
        self.assets.names[:] = names
        self.bidder = Bidder(self.assets, weights)
        self.sensor_names = list(bundle.model.sensor_index)
        self._rows = {name: row for row, name in enumerate(names)}
        self.reset()

    def reset(self, snapshots: Mapping[int, Snapshot] | None = None) -> None:
        self.silence = Silence(len(self.names), {row: each.unheard for row, each in (snapshots or {}).items()})
        self._asked: list[int] = []

    def snapshots(self, share: float | None, price: float) -> dict[str, Snapshot]:
        """`share` is each asset's part of a balance that they hold together."""
        read_at, turns, failures = self.bidder.read_at.tolist(), self.bidder.turns.tolist(), self.silence.failures
        return {
            name: replace(
                each,
                balance=each.balance if share is None else share,
                unheard=failures.get(row, 0),
                read_at=read_at[row],
                turns=turns[row],
                price=price,
            )
            for row, (name, each) in enumerate(zip(self.names, self.assets.snapshots(), strict=True))
        }

    def by_row(self, snapshots: Mapping[str, Snapshot]) -> dict[int, Snapshot]:
        return {row: snapshots[name] for row, name in enumerate(self.names) if name in snapshots}

    def controls(self, given: Controls) -> int | Ints:
        model = self.bundle.model
        if not isinstance(given, Mapping):
            return model.find_control(given)
        known = {self._rows[name]: model.find_control(each) for name, each in given.items() if name in self._rows}
        if len(self.names) == 1 or not known:
            return known.get(0, UNKNOWN)
        controls = np.full(len(self.names), UNKNOWN)
        controls[list(known)] = list(known.values())
        return controls

    def commit(self, subsets: Ints) -> dict[str, list[str]]:
        powered, names, sensor_names = self.assets.commit(subsets), self.names, self.sensor_names
        self._asked = list(self.assets.awaited)
        return {names[row]: [sensor_names[sensor] for sensor in sensors] for row, sensors in powered.items()}

    def expect(self, row: int, sensors: Sequence[int]) -> None:
        if sensors and row not in self.assets.awaited:
            self._asked.append(row)
        self.assets.awaited[row] = tuple({*self.assets.awaited.get(row, ()), *sensors})

    def observe(self, arrivals: Arrivals, *, is_alone: bool) -> Findings:
        """Among others, an asset from which nothing is heard is flagged, as its belief alone would look well."""
        findings = self.assets.observe(arrivals)
        if not is_alone:
            self.silence.record(self._asked, findings.accepted, findings.step)
            self._asked = []
            if blind := self.silence.blind:
                findings.faults = {
                    **findings.faults,
                    **{row: (*findings.faults.get(row, ()), "blind") for row in blind},
                }
        return findings
