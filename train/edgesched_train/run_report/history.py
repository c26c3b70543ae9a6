"""One pass over a log, in memory that does not grow with its length."""

from array import array
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from edgesched.logs.lines import SIMULATED
from edgesched.logs.reader import Entry, Log
from edgesched.watch.alarms import CLEARED, RAISED
from edgesched_train.run_report.series import Series

Progress = Callable[[int], None]
"""Told now and then how many steps have been read."""

_MOST_ALARM_EVENTS = 200
_LONGEST_GAP = 10**9  # in steps; a longer one is drawn as this long
_PROGRESS_STEPS = 100_000


@dataclass(slots=True)
class Occurrences:
    steps: int
    first: str
    last: str


def kind_of(header: Entry) -> str:
    """Steps of different kinds are never averaged together: above all, invented ones with real ones."""
    return repr([header.get("source") == SIMULATED, *map(header.get, ("model", "shadow", "variables", "sensors"))])


class History:
    """The steps of one kind. A row of `series` is the marginals, each sensor's use, entropy and cost."""

    def __init__(self, header: Entry) -> None:
        self.header = header  # the latest
        self.variables: dict[str, list[Any]] = header["variables"]
        self.sensors: list[str] = header.get("sensors", [])
        self._sensor_places = {name: place for place, name in enumerate(self.sensors)}
        self._unused = [0] * len(self.sensors)
        self.value_count = sum(map(len, self.variables.values()))
        self.series = Series(self.value_count + len(self.sensors) + 2)
        self.steps = self.absent = self.dropped = self._position = 0
        self.runs = 0
        self.has_truth = False
        self.bundles: dict[str, None] = {}
        self.flags: dict[str, Occurrences] = {}
        self.alarm_steps: Counter[str] = Counter()
        self.alarm_events: deque[tuple[str, int, str, str]] = deque(maxlen=_MOST_ALARM_EVENTS)
        self.times: dict[int, tuple[int, str]] = {}  # position -> step and time, for some steps
        self._next_time = 0
        self._last: Entry = {}

    def begin_file(self, header: Entry) -> None:
        self.runs += not self.runs or header.get("run") != self.header.get("run")
        self.header = header
        self.bundles[str(header.get("bundle_sha256"))] = None
        if type(header.get("dropped_before")) is int:
            self.dropped += header["dropped_before"]

    def row(self, entry: Entry) -> "array[float] | None":
        """None if the line is JSON and yet no step of this model."""
        try:
            numbers, marginals = [], entry["marginals"]
            for name in self.variables:
                numbers += marginals[name]
            use = self._unused.copy()
            for name in entry["sensors"]:
                use[self._sensor_places[name]] = 1
            row = array("d", [*numbers, *use, entry["entropy"], entry.get("cost", 0)])
            "".join(entry["flags"] + entry.get("alarms", []))  # raises unless all are text
        except (TypeError, LookupError, OverflowError):
            return None
        return row if len(numbers) == self.value_count and -1e100 < min(row) <= max(row) < 1e100 else None

    def add(self, entry: Entry, row: "array[float]") -> None:
        number, time = entry["step"], entry["time"]
        if self.steps:
            gap = min(max(number - self._last["step"], 1), _LONGEST_GAP)
            self._position += gap
            self.absent += gap - 1
        self.steps += 1
        self._last = entry
        self.series.add(self._position, row)
        if self._position >= self._next_time:
            self.times[self._position] = number, time
            self._next_time = self._position + 1 + self._position // 200
        self.has_truth |= "truth" in entry
        if "alarms" in entry:
            self.alarm_steps.update(entry["alarms"])
        for flag in entry["flags"]:
            seen = self.flags.setdefault(flag, Occurrences(0, time, time))
            seen.steps, seen.last = seen.steps + 1, time
            if flag.startswith((RAISED, CLEARED)):
                change, _, name = flag.removeprefix("alarm_").partition(":")
                self.alarm_events.append((time, number, name, change))

    def figures(self) -> dict[str, Any]:
        *use, entropy, cost = self.series.overall[self.value_count :].tolist()
        return {
            **{key: self.header.get(key) for key in ("model", "source", "filter", "shadow", "budget")},
            "bundles": list(self.bundles),
            "runs": self.runs,
            "steps": self.steps,
            "absent_steps": self.absent,
            "dropped_steps": self.dropped,
            "first_time": self.times[0][1],
            "last_time": self._last["time"],
            "entropy": entropy,
            "cost": cost,
            "sensor_use": dict(zip(self.sensors, use, strict=True)),
            "flags": {flag: seen.steps for flag, seen in self.flags.items()},
            "alarm_steps": dict(self.alarm_steps),
            "alarms": self._last.get("alarms", []),
        }


def read_histories(log: Log, progress: Progress | None) -> tuple[list[History], int]:
    """A history for each kind of step, and the number of lines that fitted none."""
    histories: dict[str, History] = {}
    current, unusable = None, 0
    for count, (header, entry) in enumerate(log, start=1):
        if header is not current:
            current = header
            history = histories.setdefault(kind_of(header), History(header))
            history.begin_file(header)
        if (row := history.row(entry)) is None:
            unusable += 1
        else:
            history.add(entry, row)
        if progress and not count % _PROGRESS_STEPS:
            progress(count)
    for history in histories.values():
        history.series.settle()
    return [history for history in histories.values() if history.steps], unusable
