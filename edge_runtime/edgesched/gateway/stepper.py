"""One step of a site: choose, ask the link, decide which readings to believe, update, and say what happened."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import chain

from edgesched.arrays import Value
from edgesched.gateway.believing import Sifted, report_failures, sift
from edgesched.gateway.changes import Changes, due_for_refresh
from edgesched.gateway.clock import local_time
from edgesched.links.base import Delivery, Reply, SiteLink
from edgesched.logs.assets import LONE
from edgesched.logs.beliefs import Belief, Summariser
from edgesched.logs.steps import SiteStep, Step
from edgesched.posterior import Posterior
from edgesched.site import Site

_QUIET, _UNHEARD = Reply(Delivery.ANSWERED), Sifted({}, ())
_ONLY_LONE = {LONE}


@dataclass
class News:
    """What has happened between steps, for the coming one's line."""

    flags: tuple[str, ...] = ()
    by_asset: dict[str, tuple[str, ...]] = field(default_factory=dict)  # flags
    removed: dict[str, tuple[str, ...]] = field(default_factory=dict)  # alarms, by asset

    def add(self, other: "News") -> None:
        self.flags = tuple(dict.fromkeys(self.flags + other.flags))
        for own, others in ((self.by_asset, other.by_asset), (self.removed, other.removed)):
            own |= {asset: own.get(asset, ()) + names for asset, names in others.items()}


class Stepper:
    def __init__(
        self, site: Site, link: SiteLink, wall: Callable[[], float], *, is_real: bool, shadow: bool, finds_changes: bool
    ) -> None:
        """In `shadow` mode every sensor is powered, and the site sees only what it would have read.

        Unless it `finds_changes`, every step of a lone asset counts as one.
        """
        self.link, self._wall, self._is_real, self._shadow = link, wall, is_real, shadow
        self._finds_changes = finds_changes or LONE not in site.assets
        self.controls: Mapping[str, str] = {}  # for the coming step, by asset
        self.outside_controls: Callable[[], Mapping[str, str]] = dict  # they outrank the link's
        self.idle: Callable[[], None] = lambda: None  # what the link does between steps
        self.news = News()
        self._last_read: dict[str, dict[str, float]] = {}  # by asset and number
        self.adopt(site)

    def adopt(self, site: Site) -> None:
        self.site, self._changes = site, Changes()
        self._is_lone = LONE in site.assets
        self._batches = [
            ({name: row for row, name in enumerate(group.names)}, Summariser(group.assets.filter))
            for group in site.groups
        ]
        self._powered_for: Counter[str] = Counter()
        self._needs_time = self._is_real and any(group.bundle.model.follows_clock for group in site.groups)
        self._everything: dict[str, list[str]] = {}
        for group in site.groups if self._shadow else ():
            passive = group.bundle.model.schedule.passive
            askable = [name for index, name in enumerate(group.sensor_names) if index not in passive]
            self._everything |= dict.fromkeys(group.names, askable)

    def skip(self, steps: int) -> None:
        """Predict across steps that a stall has cost."""
        self.site.skip(steps)
        self.controls = {}
        self._powered_for.clear()
        self.news.add(News(("stall",)))

    def step(self) -> SiteStep:
        site, time, is_lone = self.site, self._wall(), self._is_lone
        controls = {**self.controls, **self.outside_controls()}
        wanted = site.choose(controls or None, local_time(time) if self._needs_time else None)
        number = site.step
        replies = self.link.exchange(number, self._everything or wanted)
        heard, readings, told = self._take(wanted, replies)
        posteriors = site.observe(readings)

        news, self.news = self.news, News()
        changed = set(self._changes.find(posteriors)) if self._finds_changes else _ONLY_LONE
        told.update(_ONLY_LONE if is_lone else chain(changed, wanted, controls, due_for_refresh(posteriors, number)))
        budget, steps = site.budget, {}
        balance = None if budget is None else site.balance
        for (names, findings), (row_of, summarise) in zip(posteriors.batches, self._batches, strict=False):
            rows = sorted(map(row_of.__getitem__, told & row_of.keys()))
            for row, belief in zip(rows, summarise(findings.beliefs, rows), strict=False) if rows else ():
                asset = names[row]
                reply, own = replies.get(asset, _QUIET), heard.get(asset, _UNHEARD)
                flags = (
                    news.flags * is_lone + news.by_asset.get(asset, ()) + reply.flags + own.flags + findings.flags(row)
                )
                steps[asset] = Step(
                    number,
                    time,
                    asset,
                    controls.get(asset),
                    wanted.get(asset, []),
                    reply.readings,
                    reply.delivery,
                    Posterior(findings, row),
                    belief,
                    site.cost_of(asset),
                    balance,
                    flags and tuple(dict.fromkeys(flags)),
                    findings.raised(row),
                    reply.truth,
                    list(own.readings) if self._shadow else None,
                    self._times_read(asset, belief, time) if belief.estimates else {},
                    asset in changed,
                )
        cost = steps[LONE].cost if is_lone else site.cost
        return SiteStep(number, time, steps, cost, budget, balance, news.flags * (not is_lone), news.removed)

    def _take(
        self, wanted: Mapping[str, list[str]], replies: Mapping[str, Reply]
    ) -> tuple[dict[str, Sifted], dict[str, Mapping[str, Value]], set[str]]:
        """What was heard of each asset, the readings to believe, and the assets of which the link had news."""
        heard, readings, told, controls = {}, {}, set(), {}
        for asset, reply in replies.items():
            if reply.control is not None:
                controls[asset] = reply.control
            own = heard[asset] = self._hear(asset, wanted.get(asset, []), reply)
            if own.readings:
                readings[asset] = own.readings
            if reply.readings or reply.flags or own.flags:
                told.add(asset)
        self.controls = controls
        return heard, readings, told

    def _hear(self, asset: str, sensors: list[str], reply: Reply) -> Sifted:
        failures, powered_for = report_failures(self.site, asset, sensors, reply), None
        if self._shadow:
            was_off = reply.power_lost or reply.unpowered or reply.delivery is Delivery.CLOSED
            powered_for = (0 if was_off else self._powered_for[asset]) + (reply.delivery is Delivery.ANSWERED)
            self._powered_for[asset] = powered_for
        readings, doubts = sift(self.site, asset, sensors, reply, powered_for) if reply.readings else _UNHEARD
        return Sifted(readings, failures + doubts)

    def _times_read(self, asset: str, belief: Belief, time: float) -> dict[str, float]:
        """A read from before this run is placed by its age in steps."""
        times, known = {}, self._last_read.get(asset, {})
        for name, estimate in belief.estimates.items():
            if (age := estimate.steps_since_read) is not None:
                times[name] = known[name] if age and name in known else max(time - age * self.site.step_seconds, 0)
        if times:
            self._last_read[asset] = times
        return times
