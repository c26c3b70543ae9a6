"""Judging one step's readings, and believing those that are sound."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from edgesched.model.sensors import Sensor
from edgesched.step.findings import AlarmFindings, Findings
from edgesched.step.tracker import Tracker
from edgesched.watch.ward import Ward

Arrivals = dict[int, dict[int, object]]
"""Sensor -> row -> reading."""


class Hearing:
    def __init__(self, tracker: Tracker, ward: Ward, names: Sequence[str]) -> None:
        self._tracker, self._ward, self._names = tracker, ward, names
        self._doubts: dict[int, list[str]] = {}
        self._troubled: set[int] = set()  # rows whose health may have changed
        self._updated_at = -1

    def hear(self, arrivals: Arrivals, awaited: Mapping[int, tuple[int, ...]]) -> Findings:
        """`awaited` has the sensors that owe a reading, by row."""
        tracker, ward, step = self._tracker, self._ward, self._tracker.step
        accepted: dict[int, list[str]] = {}
        self._doubts = {}
        for row, sensors in awaited.items():
            for index in sensors:
                if index not in arrivals or row not in arrivals[index]:
                    ward.records[row][index].missed(step)
                    self._troubled.add(row)
        for index, readings in arrivals.items():
            self._take(index, readings, accepted)
        patrol, alarms = tracker.rules.patrol, None
        if self._troubled:
            ward.review(self._troubled, patrol)
            self._troubled = set()
        changed = tracker.settle()
        if patrol:
            alarms = AlarmFindings(tracker.alarms.raised, tracker.alarms.unseen >= patrol.blind_after, changed)
        return Findings(tracker.filter, tracker.beliefs, step, accepted, self._doubts, ward.flags, alarms)

    def _take(self, index: int, readings: dict[int, object], accepted: dict[int, list[str]]) -> None:
        """One sensor's readings, by row."""
        tracker, records, rows, codes = self._tracker, self._ward.records, [], []
        sensor, step = tracker.filter.model.sensors[index], tracker.step
        for row, reading in readings.items():
            code = self._judge(row, index, sensor, sensor.response.encode(reading))
            if code is not None:
                rows.append(row)
                codes.append(code)
        if not rows:
            return
        again, self._updated_at = self._updated_at == step, step
        evidence = tracker.update(index, np.array(codes), None if tracker.batch == 1 else np.array(rows), again)
        cells, chances = evidence.grades()
        for place, row in enumerate(rows):
            record = records[row][index]
            accepted.setdefault(row, []).append(sensor.name)
            if sensor.levels and self._names[row] not in sensor.levels.rows:
                continue  # its readings are squeezed into a wide margin, so they cannot fit
            if not record.outlying and record.grade(sensor, cells.item(place), chances.item(place), step):
                self._troubled.add(row)
        if evidence.ruled_out is not None:
            for place in np.flatnonzero(evidence.ruled_out).tolist():
                self._doubts.setdefault(rows[place], []).append(f"unexpected:{sensor.name}")

    def _judge(self, row: int, index: int, sensor: Sensor, code: float | None) -> float | None:
        """The code that a reading is taken for, or None if it is not believed."""
        tracker, record = self._tracker, self._ward.records[row][index]
        fault, was_outlying = record.fault, record.outlying
        problem = record.judge(sensor, code, tracker.step)
        if code is None or problem:
            code = None
            if problem == "stuck" and fault != "stuck":
                self._forget(row, sensor.watches)
        elif sensor.response.readings:  # only a number can be an outlier
            record.outlying = 0
        else:
            code = sensor.to_common(self._names[row], code)
            low, high = sensor.usual
            usual = code if low <= code <= high else min(max(code, low), high)
            stand_in = tracker.filter.stand_in(tracker.beliefs, row, index, usual)
            if stand_in is None and usual == code:
                record.outlying = 0
            else:
                problem, believed = "outlier", usual if stand_in is None else stand_in
                code = (
                    believed if record.confirms_outlier(sensor, 1 if code >= believed else -1, tracker.step) else None
                )
        if problem:
            self._doubts.setdefault(row, []).append(f"{problem}:{sensor.name}")
        if problem or fault or was_outlying:
            self._troubled.add(row)
        return code

    def _forget(self, row: int, watches: tuple[int, ...]) -> None:
        """The belief rests on false readings. But a real event can peg a sensor, so a raised alarm's part is kept."""
        tracker = self._tracker
        held = {alarm.variable for alarm in compress(tracker.filter.model.alarms, tracker.alarms.raised[row])}
        if lost := tuple(each for each in watches if each not in held):
            tracker.own_beliefs()
            tracker.beliefs[row : row + 1] = tracker.filter.forget(tracker.beliefs[row : row + 1], lost)
