"""The steps of one part of a log: when they were, which are absent, and a row of numbers for each."""

from array import array
from typing import Any

from edgesched.logs.assets import Entry
from edgesched_train.run_report.series import BinnedSeries

_LONGEST_GAP = 10**9  # in steps; a longer one is drawn as this long


class PartTimeline:
    def __init__(self, header: Entry, columns: int) -> None:
        self.header = header  # the latest
        self.series = BinnedSeries(columns)
        self.steps = self.absent = self.dropped = self.runs = self._position = 0
        self.headers: dict[str, Entry] = {}  # one for each set of bundles
        self.times: dict[int, tuple[int, str]] = {}  # position -> step and time, for some steps
        self._next_time = 0
        self._last: Entry = {}

    def add(self, header: Entry, line: Entry, row: "array[float]") -> None:
        if header is not self.header or not self.steps:
            self._begin_file(header)
        if self.steps:
            gap = min(max(line["step"] - self._last["step"], 1), _LONGEST_GAP)
            self._position += gap
            self.absent += gap - 1
        self.steps += 1
        self._last = line
        self.series.add(self._position, row)
        if self._position >= self._next_time:
            self.times[self._position] = line["step"], line["time"]
            self._next_time = self._position + 1 + self._position // 200

    def _begin_file(self, header: Entry) -> None:
        self.runs += not self.runs or header.get("run") != self.header.get("run")
        self.header = header
        self.headers[str(header.get("bundle_sha256"))] = header
        if type(header.get("dropped_before")) is int:
            self.dropped += header["dropped_before"]

    def figures(self) -> dict[str, Any]:
        budget = self._last.get("budget", self.header.get("budget"))
        return {
            **{key: self.header.get(key) for key in ("model", "source", "filter", "shadow")},
            "budget": budget if isinstance(budget, float | int) and abs(budget) < 1e100 else None,
            "bundles": list(dict.fromkeys(each for hashes in self.headers for each in hashes.split(", "))),
            "runs": self.runs,
            "steps": self.steps,
            "absent_steps": self.absent,
            "dropped_steps": self.dropped,
            "first_time": self.times[0][1],
            "last_time": self._last["time"],
        }
