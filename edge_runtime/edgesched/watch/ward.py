"""The health of every sensor in a batch of assets, summed up for the rules and for the posteriors."""

from collections import defaultdict

import numpy as np

from edgesched.arrays import Bools, Ints
from edgesched.model import Model
from edgesched.policies.patrol import Patrol
from edgesched.watch.health import FIRST_PROBE_AFTER, SensorHealth


class Ward:
    def __init__(self, model: Model, batch: int) -> None:
        self._sensors = model.sensors
        self.records: defaultdict[int, list[SensorHealth]] = defaultdict(
            lambda: [SensorHealth() for _ in model.sensors]
        )
        self.flags: dict[int, tuple[str, ...]] = {}  # by row; replaced and never changed, so a posterior may keep it
        self._unhealthy = np.zeros((batch, len(model.sensors)), bool)
        self._probe_at = np.full(self._unhealthy.shape, np.inf)
        self._probed_rows: set[int] = set()
        self.unhealthy: Bools | None = None  # [batch, sensor]: which are not believed; None while all are well

    def probes(self, step: int, askable: Bools) -> Ints:
        """[batch]: of the [batch or 1, sensor] askable sensors, the one most overdue for another try, or -1."""
        at = np.where(askable, self._probe_at, np.inf)
        return np.where(at.min(axis=1) <= step, at.argmin(axis=1), -1)

    def review(self, rows: set[int], patrol: Patrol | None) -> None:
        """Take note of what has changed in these rows' records."""
        changed, longest = {}, np.full(len(self._sensors), np.inf)
        if patrol:  # an alarm must not stay blind for long after its sensor is mended
            longest = np.where(patrol.shows, patrol.blind_after[:, None], np.inf).min(axis=0).clip(FIRST_PROBE_AFTER)
        for row in rows:
            records = self.records[row]
            self._unhealthy[row] = [record.fault is not None for record in records]
            self._probe_at[row] = [
                record.next_probe(most) for record, most in zip(records, longest.tolist(), strict=True)
            ]
            (self._probed_rows.add if any(each.wants_probe for each in records) else self._probed_rows.discard)(row)
            flags = [
                flag for record, sensor in zip(records, self._sensors, strict=True) for flag in record.flags(sensor)
            ]
            summary = (*flags, "degraded") if flags else ()
            if summary != self.flags.get(row, ()):
                changed[row] = summary
        self.unhealthy = self._unhealthy if self._probed_rows else None
        if changed:
            self.flags = {row: flags for row, flags in (self.flags | changed).items() if flags}
