"""What a replay of numbers found, as data and as tables."""

from dataclasses import dataclass
from typing import Any

from edgesched_train.replay.numbers.scoring import Figures
from edgesched_train.replay.results import Replay, alarm_tables

_COLUMNS = {
    "error": "mean error",
    "p95_error": "95th percentile",
    "coverage": "interval held",
    "excursions_missed": "excursions missed",
    "cost": "cost a step",
    "saving": "saving",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class NumberReplay(Replay):
    numbers: dict[str, dict[str, Any]]  # name -> its unit, what counts as an excursion, and how many there were
    budgets: dict[float, Figures]  # the bundle at other budgets; these are played only for a report

    @property
    def _particulars(self) -> str:
        return (
            ". The saving is what a timer that holds the last value must spend for the same mean error, over what the "
            "policy spent."
        )

    def as_json(self) -> dict[str, Any]:
        budgets = [
            {"budget": budget} | {key: each.as_json() for key, each in figures.items()}
            for budget, figures in self.budgets.items()
        ]
        return super().as_json() | {"budgets": budgets, "numbers": self.numbers}

    def summary(self) -> list[list[str]]:
        """The bundle's figures, for each number."""
        rows = [[self.title(name), *self.cells(self.policies["bundle"], name)] for name in self.numbers]
        return [["number", *_COLUMNS.values()], *rows]

    def tables(self) -> dict[str, list[list[str]]]:
        tables = {}
        for name, facts in self.numbers.items():
            title = f"{self.title(name)}, with {facts['excursions']:,} excursions {facts['limits']}"
            tables[title] = self.table("policy", self.policies, name)
        return tables | alarm_tables({name: own for name, own in self.policies.items() if name in self.reads})

    def table(self, heading: str, figures: dict[str, Figures], name: str) -> list[list[str]]:
        return [[heading, *_COLUMNS.values()], *([row, *self.cells(own, name)] for row, own in figures.items())]

    def title(self, name: str) -> str:
        return f"{name} ({unit})" if (unit := self.numbers[name]["unit"]) else name

    def cells(self, figures: Figures, name: str) -> list[str]:
        error = f".{decimals(self.policies['bundle'][f'error:{name}'].mean)}f"
        specs = dict(zip(_COLUMNS, (error, error, ".0%", ".0%", ".3g", ".2f"), strict=True))
        return [
            format(figures[f"{key}:{name}"], spec) if f"{key}:{name}" in figures else "n/a"
            for key, spec in specs.items()
        ]


def decimals(size: float) -> int:
    """Enough for three digits of a figure of this size."""
    return max(2 - int(f"{size:e}".partition("e")[2] or 0), 0)
