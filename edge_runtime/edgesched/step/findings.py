"""What a step found, for a batch of assets. It never changes."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress

import numpy as np

from edgesched.arrays import Bools
from edgesched.filters import Beliefs, Filter
from edgesched.watch.alarms import BLIND, CLEARED, RAISED


@dataclass(frozen=True, slots=True)
class AlarmFindings:
    """Each is [batch, alarm]."""

    raised: Bools
    blind: Bools
    changed: Bools | None


@dataclass(slots=True)
class Findings:
    """The mappings have only the rows with something to say."""

    filter: Filter
    beliefs: Beliefs
    step: int
    accepted: Mapping[int, list[str]]  # the sensors whose readings were believed
    doubts: Mapping[int, list[str]]  # flags for this step's readings
    faults: Mapping[int, tuple[str, ...]]  # flags for sensors that stand in doubt
    alarms: AlarmFindings | None

    def raised(self, row: int) -> tuple[str, ...]:
        if self.alarms is None:
            return ()
        return tuple(alarm.name for alarm in compress(self.filter.model.alarms, self.alarms.raised[row].tolist()))

    def flags(self, row: int) -> tuple[str, ...]:
        flags = self.faults.get(row, ())
        if row in self.doubts:
            flags = tuple(dict.fromkeys([*self.doubts[row], *flags]))
        if self.alarms is None:
            return flags
        alarms, raised, changed = self.filter.model.alarms, self.alarms.raised[row], self.alarms.changed
        flags += tuple(BLIND + alarm.name for alarm in compress(alarms, self.alarms.blind[row].tolist()))
        if changed is not None:
            places = compress(range(len(alarms)), changed[row].tolist())
            flags += tuple((RAISED if raised[place] else CLEARED) + alarms[place].name for place in places)
        return flags

    def rows_of_note(self) -> list[int]:
        """Those with a flag or a raised alarm."""
        rows = {*self.doubts, *self.faults}
        if alarms := self.alarms:
            marked = alarms.raised | alarms.blind
            rows.update(
                np.flatnonzero((marked if alarms.changed is None else marked | alarms.changed).any(axis=1)).tolist()
            )
        return sorted(rows)
