"""What a log shows of one asset, in memory that does not grow with its length."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from edgesched.logs.assets import LONE, Entry
from edgesched.logs.standing import Standing, flagged
from edgesched_train.run_report.layout import RowLayout
from edgesched_train.run_report.timeline import PartTimeline

MOST_ALARM_EVENTS = 200
AlarmEvent = tuple[str, int, str, str, str]  # time, step, asset, alarm and change


@dataclass(slots=True)
class Occurrences:
    steps: int
    first: str
    last: str


def count_flags(counts: dict[str, Occurrences], entry: Entry) -> None:
    time = entry["time"]
    for flag in entry["flags"]:
        seen = counts.setdefault(flag, Occurrences(0, time, time))
        seen.steps, seen.last = seen.steps + 1, time


def alarm_events(asset: str, entry: Entry) -> Iterator[AlarmEvent]:
    for change in ("cleared", "removed", "raised"):
        for name in flagged(entry["flags"], f"alarm_{change}"):
            yield entry["time"], entry["step"], asset, name, change


class AssetHistory:
    """One asset's steps of one kind."""

    def __init__(self, header: Entry) -> None:
        self.layout = RowLayout(header)
        self.timeline = PartTimeline(header, self.layout.columns)
        self.flags: dict[str, Occurrences] = {}
        self.alarm_steps: Counter[str] = Counter()
        self.alarm_events: deque[AlarmEvent] = deque(maxlen=MOST_ALARM_EVENTS)
        self.last: Entry = {}

    def add(self, header: Entry, entry: Entry) -> bool:
        """False if the line is JSON and yet no step of this model."""
        if (row := self.layout.row(entry)) is None:
            return False
        self.timeline.add(header, entry, row)
        self.last = entry
        if "alarms" in entry:
            self.alarm_steps.update(entry["alarms"])
        if entry["flags"]:
            count_flags(self.flags, entry)
            self.alarm_events += alarm_events(LONE, entry)
        return True

    def figures(self) -> dict[str, Any]:
        layout, means = self.layout, self.timeline.series.overall.tolist()
        standing = Standing(layout.header, self.last)
        return {
            **self.timeline.figures(),
            "entropy": means[layout.ENTROPY],
            "cost": means[layout.COST],
            "sensor_use": {name: means[column] for name, column in layout.sensors.items()},
            "flags": {flag: seen.steps for flag, seen in self.flags.items()},
            "alarm_steps": dict(self.alarm_steps),
            "alarms": standing.alarms,
            "blind": standing.blind_alarms,
            "estimates": standing.estimates,
        }
