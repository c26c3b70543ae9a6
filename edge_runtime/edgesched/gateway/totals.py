"""Running totals, for the summary, the live view and the metrics."""

from collections import Counter
from typing import Any

from edgesched.bundle import Bundle
from edgesched.gateway.loop import Output
from edgesched.links.base import Delivery
from edgesched.logs.lines import Step


class RunTotals(Output):
    """What a run has done so far. Its size depends on the model, and not on the number of steps."""

    bundle: Bundle
    header: dict[str, Any]

    def __init__(self) -> None:
        self.last: Step | None = None
        self.steps = self.missed_steps = self.unanswered = self.readings = 0
        self.cost = self._entropy = self._map_probability = 0.0
        self._scored = self._hits = 0
        self.sensor_steps: Counter[str] = Counter()
        self.flags: Counter[str] = Counter()
        self.dropped: dict[str, int] = {}  # output -> steps that it lost
        self.problems: dict[str, str] = {}  # output -> why it is failing now
        self.log_path: str | None = None
        self.seconds = 0.0

    def begin(self, bundle: Bundle, header: dict[str, Any]) -> None:
        self.bundle, self.header = bundle, header
        self.sensor_steps.update(dict.fromkeys(bundle.model.sensor_index, 0))

    def write(self, step: Step) -> None:
        if self.last is not None:
            self.missed_steps += step.number - self.last.number - 1
        self.last = step
        self.steps += 1
        self.unanswered += step.delivery is not Delivery.ANSWERED
        self.readings += len(step.readings)
        self.cost += step.cost
        self._entropy += step.entropy
        self._map_probability += step.posterior.map_probability
        for name in step.sensors:
            self.sensor_steps[name] += 1
        if step.flags:
            self.flags.update(step.flags)
        if step.truth is not None:
            self._scored += 1
            self._hits += step.truth == step.posterior.map_state

    def figures(self) -> dict[str, Any]:
        """The summary as plain data. Means are over all steps, and None if there were none."""

        def mean(total: float, count: int = self.steps) -> float | None:
            return total / count if count else None

        return {
            **{key: self.header[key] for key in ("bundle", "bundle_sha256", "model", "filter", "source", "shadow")},
            "steps": self.steps,
            "missed_steps": self.missed_steps,
            "unanswered_steps": self.unanswered,
            "seconds": self.seconds,
            "entropy": mean(self._entropy),
            "map_probability": mean(self._map_probability),
            "hit_rate": mean(self._hits, self._scored),
            "cost": mean(self.cost, self.steps + self.missed_steps),  # as the budget counts them
            "budget": self.header["budget"],
            "sensor_steps": dict(self.sensor_steps),
            "flags": dict(self.flags),
            "alarms": list(self.last.alarms) if self.last else [],
            "marginals": self.last.posterior.marginal_lists if self.last else None,
            "dropped": {"log": 0} | self.dropped,
            "log": self.log_path,
        }
