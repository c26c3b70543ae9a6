"""What a replay found, as data and as tables."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Any

from edgesched_train.evaluation.intervals import Measurement
from edgesched_train.replay.detection import Detection
from edgesched_train.replay.verdict import Recommendation

Figures = dict[str, dict[str, Measurement]]
"""Policy -> figure."""
Columns = dict[str, tuple[str, str]]
"""Figure -> its heading and format."""
_STATE_COLUMNS: Columns = {
    "accuracy": ("accuracy", ".1%"),
    "log_loss": ("log loss", ".3f"),
    "confidence": ("confidence", ".1%"),
    "cost": ("cost a step", ".3f"),
    "flagged": ("steps flagged", ".1%"),
}
_EVENT_COLUMNS: Columns = {
    "events_caught": ("events caught", ".0%"),
    "delay": ("delay (steps)", ".1f"),
    "false_alarms": ("false spells / 1,000 steps", ".2f"),
}
_ALARM_COLUMNS: Columns = {
    "alarms_missed": ("events missed", ".0%"),
    "alarm_delay": ("delay (steps)", ".1f"),
    "alarm_delay_95": ("95% within", ".0f"),
    "false_alarm_time": ("normal time in alarm", ".1%"),
}
_MOST_RECALL_COLUMNS = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class Replay(ABC):
    """What every kind of replay finds."""

    policies: Figures
    reads: dict[str, dict[str, int]]  # policy -> sensor -> readings asked for
    recommendation: Recommendation
    detections: list[Detection]
    misfit: float  # the share of the bundle's steps in which a sensor was flagged `misfit`
    rows: int
    recordings: int
    blocks: int
    read: str  # the account of the logs
    notes: list[str]

    @property
    def description(self) -> str:
        """What the figures rest on."""
        return (
            f"{self.rows:,} rows in {self.recordings:,} log{'s' * (self.recordings > 1)}{self._particulars} "
            f"Means with 95% intervals, from resampling {self.blocks} blocks of time."
        )

    @property
    @abstractmethod
    def _particulars(self) -> str:
        """The end of the description's first sentence, and any more that this kind needs."""

    @abstractmethod
    def summary(self) -> list[list[str]]:
        """The short table. Its first row is the header."""

    @abstractmethod
    def tables(self) -> dict[str, list[list[str]]]:
        """Title -> rows."""

    def as_json(self) -> dict[str, Any]:
        plain = ("reads", "misfit", "rows", "recordings", "blocks", "read", "notes")
        return {
            "recommendation": asdict(self.recommendation),
            "policies": {
                name: {key: each.as_json() for key, each in own.items()} for name, own in self.policies.items()
            },
            "faults": [asdict(each) for each in self.detections],
            **{name: getattr(self, name) for name in plain},
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class LabelledReplay(Replay):
    leading: list[str]  # the policies of the short table
    confusion: dict[str, dict[str, dict[str, int]]]  # the bundle's rows: variable -> true value -> most probable value
    variables: list[str]  # those scored
    labelled_rows: int
    events: int

    @property
    def _particulars(self) -> str:
        labelled = f" ({self.labelled_rows:,} labelled)" * (self.labelled_rows < self.rows)
        return (
            f"{labelled}, with "
            f"{self.events:,} event{'s' * (self.events != 1)} of {', '.join(self.variables[:6])}"
            f"{', ...' * (len(self.variables) > 6)}."
        )

    def as_json(self) -> dict[str, Any]:
        plain = ("confusion", "variables", "labelled_rows", "events")
        return super().as_json() | {name: getattr(self, name) for name in plain}

    def summary(self) -> list[list[str]]:
        """The short table: the bundle, the best simple policy, all sensors and no reads."""
        columns = _STATE_COLUMNS | _EVENT_COLUMNS
        return figure_table(
            self.policies,
            {key: columns[key] for key in ("accuracy", "confidence", "events_caught", "cost")},
            self.leading,
        )

    def tables(self) -> dict[str, list[list[str]]]:
        """Recall is split over several tables where there are many values."""
        titled = {"States": _STATE_COLUMNS, "Events": _EVENT_COLUMNS}
        tables = {title: figure_table(self.policies, columns) for title, columns in titled.items()}
        tables |= alarm_tables(self.policies)
        recalls = [key for key in self.policies["bundle"] if key.startswith("recall:")]
        for start in range(0, len(recalls), _MOST_RECALL_COLUMNS):
            part = recalls[start : start + _MOST_RECALL_COLUMNS]
            title = f"Recall ({start // _MOST_RECALL_COLUMNS + 1})" if len(part) < len(recalls) else "Recall"
            tables[title] = figure_table(self.policies, {key: (key.removeprefix("recall:"), ".1%") for key in part})
        return tables


def figure_table(policies: Figures, columns: Columns, names: list[str] | None = None) -> list[list[str]]:
    """A row for each of these policies, or for all. A figure that the replay does not have is left out."""
    columns = {key: each for key, each in columns.items() if key in policies["bundle"]}
    body = [
        [name, *(format(policies[name][key], spec) for key, (_, spec) in columns.items())] for name in names or policies
    ]
    return [["policy", *(heading for heading, _ in columns.values())], *body]


def alarm_tables(policies: Figures) -> dict[str, list[list[str]]]:
    alarms = [key.partition(":")[2] for key in policies["bundle"] if key.startswith("alarm_delay:")]
    return {
        f"Alarm {alarm}": figure_table(policies, {f"{key}:{alarm}": each for key, each in _ALARM_COLUMNS.items()})
        for alarm in alarms
    }
