"""Judging one step's readings, and believing those that are sound."""

from itertools import compress

import numpy as np

from edgesched.step.findings import AlarmFindings, Findings
from edgesched.step.tracker import Tracker
from edgesched.watch.ward import Ward


class Hearing:
    __slots__ = ("_accepted", "_doubts", "_tracker", "_troubled", "_ward")

    def __init__(self, tracker: Tracker, ward: Ward) -> None:
        self._tracker, self._ward = tracker, ward
        self._accepted: dict[int, list[str]] = {}
        self._doubts: dict[int, list[str]] = {}
        self._troubled: set[int] = set()  # rows whose health may have changed

    def miss(self, row: int, sensor: int) -> None:
        self._ward.records[row][sensor].missed(self._tracker.step)
        self._troubled.add(row)

    def take(self, index: int, readings: dict[int, object], again: bool) -> None:
        """One sensor's readings, by row. `again` says that others came before them in this step."""
        tracker = self._tracker
        rows, codes = self._judge(index, readings)
        if not rows:
            return
        evidence = tracker.update(index, np.array(codes), None if tracker.batch == 1 else np.array(rows), again)
        sensor, (cells, chances) = tracker.filter.model.sensors[index], evidence.grades()
        for row, cell, chance in zip(rows, cells.tolist(), chances.tolist(), strict=True):
            record = self._ward.records[row][index]
            self._accepted.setdefault(row, []).append(sensor.name)
            if not record.outlying and record.grade(sensor, cell, chance, tracker.step):
                self._troubled.add(row)
        if evidence.ruled_out is not None:
            for place in np.flatnonzero(evidence.ruled_out):
                self._doubts.setdefault(rows[place], []).append(f"unexpected:{sensor.name}")

    def _judge(self, index: int, readings: dict[int, object]) -> tuple[list[int], list[float]]:
        """The rows whose reading is believed, and the code that each is taken for."""
        tracker, rows, codes = self._tracker, [], []
        sensor = tracker.filter.model.sensors[index]
        low, high = sensor.usual
        for row, reading in readings.items():
            record, code = self._ward.records[row][index], sensor.response.encode(reading)
            fault, was_outlying = record.fault, record.outlying
            problem = record.judge(sensor, code, tracker.step)
            if code is not None and not problem:
                usual = code if low <= code <= high else min(max(code, low), high)
                stand_in = tracker.filter.stand_in(tracker.beliefs, row, index, usual)
                believed = usual if stand_in is None else stand_in
                if stand_in is None and usual == code:
                    record.outlying = 0
                else:
                    problem = "outlier"
                if not problem or record.confirms_outlier(sensor, 1 if code >= believed else -1, tracker.step):
                    rows.append(row)
                    codes.append(believed)
            elif problem == "stuck" and fault != "stuck":
                self._forget(row, sensor.watches)
            if problem:
                self._doubts.setdefault(row, []).append(f"{problem}:{sensor.name}")
            if problem or fault or was_outlying:
                self._troubled.add(row)
        return rows, codes

    def _forget(self, row: int, watches: tuple[int, ...]) -> None:
        """The belief rests on false readings. But a real event can peg a sensor, so a raised alarm's part is kept."""
        tracker = self._tracker
        held = {alarm.variable for alarm in compress(tracker.filter.model.alarms, tracker.alarms.raised[row])}
        if lost := tuple(each for each in watches if each not in held):
            tracker.own_beliefs()
            tracker.beliefs[row : row + 1] = tracker.filter.forget(tracker.beliefs[row : row + 1], lost)

    def close(self) -> Findings:
        tracker, ward, alarms = self._tracker, self._ward, None
        if self._troubled:
            ward.review(self._troubled, tracker.rules.patrol)
        changed = tracker.settle()
        if patrol := tracker.rules.patrol:
            alarms = AlarmFindings(tracker.alarms.raised, tracker.alarms.unseen >= patrol.blind_after, changed)
        return Findings(tracker.filter, tracker.beliefs, tracker.step, self._accepted, self._doubts, ward.flags, alarms)
