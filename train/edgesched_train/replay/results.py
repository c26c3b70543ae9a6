"""What a replay found, as data and as tables."""

from dataclasses import asdict, dataclass
from typing import Any

from edgesched_train.evaluation.intervals import Estimate
from edgesched_train.replay.recommendation import Recommendation

# Figure -> its heading and format.
_STATE_COLUMNS = {
    "accuracy": ("accuracy", ".1%"),
    "log_loss": ("log loss", ".3f"),
    "confidence": ("confidence", ".1%"),
    "cost": ("cost a step", ".3f"),
    "flagged": ("steps flagged", ".1%"),
}
_EVENT_COLUMNS = {
    "events_caught": ("events caught", ".0%"),
    "delay": ("delay (steps)", ".1f"),
    "false_alarms": ("false alarms / 1,000 steps", ".2f"),
}
_MOST_RECALL_COLUMNS = 4


@dataclass(frozen=True)
class Detection:
    """How the bundle met one injected fault."""

    fault: str
    sensor: str
    recordings: int
    flagged_in: int  # so many of the recordings
    median_delay: float | None  # steps from its start to the flag
    confidence: float | None  # from the flag on
    confidence_without_fault: float | None  # over the same steps

    def __str__(self) -> str:
        found = f"{self.sensor} {self.fault.replace('_', ' ')}: flagged in {self.flagged_in} of {self.recordings} logs"
        if not self.flagged_in:
            return f"{found}."
        return (
            f"{found}, after {self.median_delay:,.0f} steps (median). From then on confidence was "
            f"{self.confidence:.1%}, against {self.confidence_without_fault:.1%} without the fault."
        )


@dataclass(frozen=True, eq=False)
class Replay:
    policies: dict[str, dict[str, Estimate]]
    reads: dict[str, dict[str, int]]  # policy -> sensor -> readings asked for
    recommendation: Recommendation
    detections: list[Detection]
    variables: list[str]  # those scored
    rows: int
    recordings: int
    events: int
    blocks: int
    notes: list[str]

    @property
    def description(self) -> str:
        return (
            f"{self.rows:,} rows in {self.recordings} log{'s' * (self.recordings > 1)}, with {self.events:,} events of "
            f"{', '.join(self.variables[:6])}{', ...' * (len(self.variables) > 6)}. Means with 95% intervals, from "
            f"resampling {self.blocks} blocks of time."
        )

    def as_json(self) -> dict[str, Any]:
        figures = {name: {key: each.as_json() for key, each in own.items()} for name, own in self.policies.items()}
        plain = ("reads", "variables", "rows", "recordings", "events", "blocks", "notes")
        return {
            "policies": figures,
            "recommendation": asdict(self.recommendation),
            "faults": [asdict(each) for each in self.detections],
            **{name: getattr(self, name) for name in plain},
        }

    def tables(self) -> dict[str, list[list[str]]]:
        """Title -> rows. Recall is split over several tables where there are many values."""
        tables = {"States": self._table(_STATE_COLUMNS), "Events": self._table(_EVENT_COLUMNS)}
        recalls = [key for key in self.policies["bundle"] if key.startswith("recall:")]
        for start in range(0, len(recalls), _MOST_RECALL_COLUMNS):
            part = recalls[start : start + _MOST_RECALL_COLUMNS]
            title = f"Recall ({start // _MOST_RECALL_COLUMNS + 1})" if len(part) < len(recalls) else "Recall"
            tables[title] = self._table({key: (key.removeprefix("recall:"), ".1%") for key in part})
        return tables

    def _table(self, columns: dict[str, tuple[str, str]]) -> list[list[str]]:
        body = [
            [name, *(format(figures[key], spec) for key, (_, spec) in columns.items())]
            for name, figures in self.policies.items()
        ]
        return [["policy", *(heading for heading, _ in columns.values())], *body]
