"""The health of every sensor in a batch of assets, summed up for the rules and for the posteriors."""

from collections import defaultdict

import numpy as np

from edgesched.arrays import Bools, Ints
from edgesched.model import Model
from edgesched.watch.health import SensorHealth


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

    @property
    def unhealthy(self) -> Bools | None:
        """[batch, sensor]: which are not believed. None while all are well."""
        return self._unhealthy if self._probed_rows else None

    def probes(self, step: int, askable: Bools) -> Ints:
        """[batch]: of the [batch or 1, sensor] askable sensors, the one most overdue for another try, or -1."""
        at = np.where(askable, self._probe_at, np.inf)
        return np.where(at.min(axis=1) <= step, at.argmin(axis=1), -1)

    def review(self, rows: set[int]) -> None:
        """Take note of what has changed in these rows' records."""
        changed = {}
        for row in rows:
            records = self.records[row]
            self._unhealthy[row] = [record.fault is not None for record in records]
            self._probe_at[row] = [record.probe_at if record.wants_probe else np.inf for record in records]
            (self._probed_rows.add if any(each.wants_probe for each in records) else self._probed_rows.discard)(row)
            flags = [
                flag for record, sensor in zip(records, self._sensors, strict=True) for flag in record.flags(sensor)
            ]
            summary = (*flags, "degraded") if flags else ()
            if summary != self.flags.get(row, ()):
                changed[row] = summary
        if changed:
            self.flags = {row: flags for row, flags in (self.flags | changed).items() if flags}
