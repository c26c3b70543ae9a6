"""A replay's table, and the comparisons that a verdict draws from it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from edgesched_train.evaluation.intervals import Measurement

CLASSIFIERS = ("decision_tree", "logistic")
TIMERS = ("best_fixed", "round_robin", "best_rota", "timer")
POINT = 0.01
_DEARER = 1.1  # a policy may cost this many times the bundle's cost, or its budget
# Figure -> 1 if more is better, and the shortfall that rules out a tie however few the logs.
_COMPARED = {
    "accuracy": (1, POINT),
    "log_loss": (-1, 0.1),
    "events_caught": (1, 0.1),
    "alarms_missed": (-1, 0.0),
    "false_alarm_time": (-1, POINT),
}


@dataclass(frozen=True, eq=False)
class Standings:
    figures: Mapping[str, Mapping[str, Measurement]]  # policy -> figure
    margin: Callable[[str, str, str], float]  # half the 95% interval of two policies' difference in a figure
    events: int
    budget: float | None
    kind: str  # of the bundle: the name of the policy in it
    command: Callable[[str], str | None]  # that exports a policy

    def mean(self, name: str, figure: str = "accuracy") -> float:
        return self.figures[name][figure].mean

    def lead(self, name: str, other: str, figure: str = "accuracy") -> float:
        """Above 0 if `name` is the better."""
        return _COMPARED[figure.partition(":")[0]][0] * (self.mean(name, figure) - self.mean(other, figure))

    def clearly_leads(self, name: str, other: str, figure: str = "accuracy") -> bool:
        return self.lead(name, other, figure) > self.margin(name, other, figure) + 1e-9

    def ties(self, name: str, best: str) -> bool:
        """Unless it is behind in some figure, either clearly or by much."""
        return not any(
            self.clearly_leads(best, name, figure) or self.lead(best, name, figure) > limits[1] + 1e-9
            for figure in self.figures[best]
            if (limits := _COMPARED.get(figure.partition(":")[0]))
        )

    def affordable(self) -> list[str]:
        most = _DEARER * max(self.budget or 0, self.mean("bundle", "cost")) + 1e-9
        return [name for name in self.figures if self.mean(name, "cost") <= most]

    def most_accurate(self, names: Iterable[str]) -> str | None:
        return max(names, key=lambda name: (self.mean(name), name == "bundle"), default=None)

    def by_alarm(self, name: str, figure: str) -> dict[str, float]:
        """Alarm -> this figure, where it could be measured."""
        own = self.figures[name].items()
        return {
            key.partition(":")[2]: each.mean for key, each in own if key.startswith(f"{figure}:") and each.mean >= 0
        }

    def overconfidence(self, name: str) -> float:
        return self.mean(name, "confidence") - self.mean(name)

    def simplicity(self, name: str) -> tuple[bool, int, bool, float]:
        """Lowest for what is easiest to deploy and to understand: a rota, then a timer, greedy, a network."""
        kind = self.kind if name == "bundle" else name
        rank = 1 if kind == "timer" else 0 if kind in (*TIMERS, "rota") else 2 if kind.startswith("greedy") else 3
        return name != "bundle" and not self.command(name), rank, name != "bundle", -self.mean(name)
