"""What a log shows of a site. A step takes time only for the assets that it tells of."""

from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any

from edgesched.logs.assets import Entry, asset_entries, asset_headers
from edgesched.logs.standing import STATUSES, Standing, by_urgency
from edgesched_train.run_report.history import MOST_ALARM_EVENTS, AlarmEvent, Occurrences, alarm_events, count_flags
from edgesched_train.run_report.layout import RowLayout, checked
from edgesched_train.run_report.timeline import PartTimeline


@dataclass(slots=True)
class AssetRecord:
    standing: Standing
    status: str = "ok"
    is_blind: bool = False  # which the status does not show while an alarm is raised
    since: int = 0  # logged steps before the one in which it got that status
    steps_by_status: Counter[str] = field(default_factory=Counter)  # before that
    steps_powered: int = 0
    times_raised: int = 0


class SiteHistory:
    """A row of its timeline is the count of assets with each status, then the cost."""

    COST = len(STATUSES)

    def __init__(self, header: Entry) -> None:
        self.timeline = PartTimeline(header, len(STATUSES) + 1)
        self.assets: dict[str, AssetRecord] = {}
        self.flags: dict[str, Occurrences] = {}
        self.alarm_events: deque[AlarmEvent] = deque(maxlen=MOST_ALARM_EVENTS)
        self._counts = dict.fromkeys((*STATUSES, "removed"), 0)
        self._header: Entry | None = None

    def add(self, header: Entry, line: Entry) -> bool:
        """False if the line is JSON and yet no step of this site."""
        if header is not self._header:
            self._begin_file(header)
        entries, layouts = asset_entries(header, line), self._layouts
        try:
            cost, _ = checked([line["cost"]]), "".join(line["flags"])
        except (TypeError, LookupError, OverflowError):
            return False
        if not all(asset in layouts and layouts[asset].row(entry) for asset, entry in entries.items()):
            return False
        count_flags(self.flags, line)
        for asset, entry in entries.items():
            self._add_entry(asset, entry)
            count_flags(self.flags, {"time": line["time"], "flags": line["assets"][asset]["flags"]})
        self.timeline.add(header, line, checked([self._counts[status] for status in STATUSES]) + cost)
        return True

    def _begin_file(self, header: Entry) -> None:
        self._header, headers = header, asset_headers(header)
        shared = {id(own): own for own in headers.values()}
        layouts = {key: RowLayout(own) for key, own in shared.items()}
        self._layouts = {asset: layouts[id(own)] for asset, own in headers.items()}
        for asset in self.assets.keys() - headers.keys():
            self._set_status(self.assets[asset], "removed")

    def _add_entry(self, asset: str, entry: Entry) -> None:
        header = self._layouts[asset].header
        if (record := self.assets.get(asset)) is None:
            record = self.assets[asset] = AssetRecord(Standing(header, entry), since=self.timeline.steps)
            self._counts[record.status] += 1
        record.standing = record.standing._replace(header=header).after(entry["step"], entry)
        record.steps_powered += bool(entry["sensors"])
        self._set_status(record, record.standing.status, is_blind=record.standing.is_blind)
        for event in alarm_events(asset, entry) if entry["flags"] else ():
            self.alarm_events.append(event)
            record.times_raised += event[-1] == "raised"

    def _set_status(self, record: AssetRecord, status: str, *, is_blind: bool = False) -> None:
        if (status, is_blind) != (record.status, record.is_blind):
            record.steps_by_status = self._steps_by_status(record)
            self._counts[record.status] -= 1
            self._counts[status] += 1
            record.status, record.is_blind, record.since = status, is_blind, self.timeline.steps

    def _steps_by_status(self, record: AssetRecord) -> Counter[str]:
        statuses = [record.status, *["blind"] * record.is_blind]
        return record.steps_by_status + Counter(dict.fromkeys(statuses, self.timeline.steps - record.since))

    def by_urgency(self) -> list[str]:
        """First those that are unwell at the end, then those that were longest in alarm or blind."""

        def rank(asset: str) -> tuple[int, int, int]:
            steps = self._steps_by_status(self.assets[asset])
            return list(self._counts).index(self.assets[asset].status), -steps["alarm"], -steps["blind"]

        return sorted(by_urgency({asset: record.standing for asset, record in self.assets.items()}), key=rank)

    def figures(self) -> dict[str, Any]:
        return {
            **self.timeline.figures(),
            "cost": self.timeline.series.overall[self.COST].item(),
            "flags": {flag: seen.steps for flag, seen in self.flags.items()},
            "statuses": self._counts,
            "assets": {asset: self._about(asset) for asset in self.by_urgency()},
        }

    def _about(self, asset: str) -> dict[str, Any]:
        record = self.assets[asset]
        return record.standing.figures() | {
            "status": record.status,
            "steps_powered": record.steps_powered,
            "times_raised": record.times_raised,
            "steps_by_status": dict(self._steps_by_status(record)),
        }
