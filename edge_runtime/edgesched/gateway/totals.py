"""Running totals and each asset's standing, for the summary, the live view, MQTT and the metrics."""

from collections import Counter
from typing import Any

from edgesched.bundle import Bundle
from edgesched.gateway.outputs.base import Output
from edgesched.gateway.problems import Notify, Problems
from edgesched.links.base import Delivery
from edgesched.logs.assets import LONE, asset_headers
from edgesched.logs.standing import Standing, by_urgency
from edgesched.logs.steps import SiteStep, Step


class RunTotals(Output):
    """What a run has done so far. Its size depends on the assets, and not on the number of steps."""

    bundle: Bundle
    header: dict[str, Any]

    def __init__(self, notify: Notify = lambda _: None) -> None:
        self.latest: SiteStep | None = None
        self.assets: dict[str, Standing] = {}
        self.steps = self.missed_steps = self.unanswered = self.readings = 0
        self.cost = self._entropy = self._map_probability = 0.0
        self._scored = self._hits = 0
        self.sensor_steps: Counter[str] = Counter()
        self.asset_steps: Counter[str] = Counter()  # in which it was powered
        self.flags: Counter[str] = Counter()
        self.dropped: dict[str, int] = {}  # output -> steps that it lost
        self.problems = Problems(notify)
        self.log_path: str | None = None
        self.seconds = 0.0

    @property
    def last(self) -> Step | None:
        """The latest step of a lone asset."""
        return self.latest.assets.get(LONE) if self.latest else None

    def begin(self, bundle: Bundle, header: dict[str, Any]) -> None:
        self.bundle, self.header = bundle, header
        self._new_headers = asset_headers(header)  # each takes effect with the first entry that it describes
        for each in header.get("groups", [header]):
            self.sensor_steps.update(dict.fromkeys(each["sensors"], 0))

    def write_site(self, step: SiteStep) -> None:
        if self.latest is not None:
            self.missed_steps += step.number - self.latest.number - 1
        self.latest = step
        self.steps += 1
        self.cost += step.cost
        if step.flags:
            self.flags.update(step.flags)
        is_unanswered = False
        for each in step.assets.values():
            self.write(each)
            is_unanswered |= each.delivery is not Delivery.ANSWERED
        self.unanswered += is_unanswered
        if lone := step.assets.get(LONE):
            self._score(lone)

    def write(self, step: Step) -> None:
        self.readings += len(step.readings)
        self.asset_steps[step.asset] += bool(step.sensors)
        for name in step.sensors:
            self.sensor_steps[name] += 1
        if step.flags:
            self.flags.update(step.flags)
        standing = self.assets.get(step.asset)
        if header := self._new_headers.pop(step.asset, None):
            standing = standing._replace(header=header) if standing else Standing(header, step.entry)
        assert standing is not None
        believed = {name: (step.readings[name], step.time) for name in step.posterior.accepted}
        self.assets[step.asset] = standing.after(step.number, step.entry, believed)

    def _score(self, step: Step) -> None:
        """Only for a lone asset: a site's steps leave out the quiet assets, so their means would mislead."""
        self._entropy += step.belief.entropy
        self._map_probability += step.belief.map_probability
        if step.truth is not None and step.entry["marginals"]:
            self._scored += 1
            self._hits += step.truth == step.entry["map_state"]

    def figures(self) -> dict[str, Any]:
        """The summary as plain data. Means are over all steps, and None if there were none."""

        def mean(total: float, count: int) -> float | None:
            return total / count if count else None

        lone, last = self.assets.get(LONE), self.last
        figures = {
            **{key: self.header[key] for key in ("bundle", "bundle_sha256", "model", "filter", "source", "shadow")},
            "steps": self.steps,
            "missed_steps": self.missed_steps,
            "unanswered_steps": self.unanswered,
            "seconds": self.seconds,
            "entropy": mean(self._entropy, self.steps if lone else 0),
            "map_probability": mean(self._map_probability, self.steps if last and last.marginals else 0),
            "hit_rate": mean(self._hits, self._scored),
            "cost": mean(self.cost, self.steps + self.missed_steps),  # as the budget counts them
            "budget": self.latest.budget if self.latest else self.header["budget"],
            "sensor_steps": dict(self.sensor_steps),
            "flags": dict(self.flags),
            "alarms": sorted({name for each in self.assets.values() for name in each.alarms}),
            "marginals": last and last.posterior.marginal_lists,
            "dropped": {"log": 0} | self.dropped,
            "problems": dict(self.problems),
            "log": self.log_path,
        }
        if lone:
            return figures | {"status": lone.status, "blind": lone.blind_alarms, "estimates": lone.estimates}
        order, powered = by_urgency(self.assets), self.asset_steps
        return figures | {
            "assets": {name: self.assets[name].figures() | {"steps_powered": powered[name]} for name in order}
        }
