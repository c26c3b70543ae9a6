"""Which messages a step gives: each change at once, and otherwise a heartbeat."""

from collections.abc import Callable

from edgesched.gateway.outputs.mqtt import payloads
from edgesched.gateway.outputs.mqtt.outbox import Outbox
from edgesched.gateway.outputs.mqtt.topics import Topics
from edgesched.gateway.totals import RunTotals
from edgesched.links.mqtt.settings import MqttSettings
from edgesched.logs.assets import LONE, Entry, asset_headers, is_site
from edgesched.logs.lines import make_line, to_json
from edgesched.logs.steps import SiteStep, Step


class Reporter:
    def __init__(
        self, settings: MqttSettings, topics: Topics, outbox: Outbox, totals: RunTotals, monotonic: Callable[[], float]
    ) -> None:
        self._settings, self._topics, self._outbox, self._totals = settings, topics, outbox, totals
        self._monotonic = monotonic
        self._alarms: dict[str, tuple[bool, bool]] = {}  # by topic: raised and blind, as last sent
        self._sent: dict[str, tuple[object, float]] = {}  # by topic: the gist of its last message, and when

    def begin(self, header: Entry) -> None:
        self._header, self._assets = header, asset_headers(header)
        self._sent.clear()

    def report(self, step: SiteStep) -> None:
        when, now = payloads.when(step), self._monotonic()
        self._report_removed(step, when)
        has_news = has_new_status = "budget_changed" in (step.assets.get(LONE) or step).flags
        for asset, each in step.assets.items():
            standing, topic = self._totals.assets[asset], self._topics.state(asset)
            self._report_alarms(each, when)
            gist = standing.status, standing.is_unseen, tuple(standing.readings)
            is_new = self._sent.get(topic, (None,))[0] != gist
            has_news, has_new_status = has_news or each.changed or is_new, has_new_status or is_new
            if self._is_due(topic, now, gist, changed=each.changed):
                self._outbox.retain(topic, to_json(when | payloads.state(standing)))
        if is_site(self._header) and self._is_due(self._topics.site, now, None, changed=has_new_status):
            self._outbox.retain(self._topics.site, to_json(when | payloads.site(step, self._totals.assets)))
        on_change = self._settings.on_change
        if self._is_due(self._topics.posterior, now, None, changed=has_news or not on_change):
            line = make_line(step, self._header, changed_only=on_change)
            self._outbox.add_posterior(self._topics.posterior, to_json(line))

    def _is_due(self, topic: str, now: float, gist: object, *, changed: bool) -> bool:
        before, sent_at = self._sent.get(topic, (None, float("-inf")))
        is_due = changed or gist != before or now - sent_at >= self._settings.heartbeat_seconds
        if is_due:
            self._sent[topic] = gist, now
        return is_due

    def _report_alarms(self, step: Step, when: Entry) -> None:
        for name in self._assets[step.asset]["alarms"]:
            topic, raised, blind = (
                self._topics.alarm(step.asset, name),
                name in step.alarms,
                f"blind:{name}" in step.flags,
            )
            if self._alarms.get(topic) != (raised, blind):
                self._alarms[topic] = raised, blind
                state, chance = "raised" if raised else "cleared", step.posterior.alarm_chances[name]
                self._add_event(step.asset, name, {"state": state, "blind": blind, "probability": chance, **when})

    def _report_removed(self, step: SiteStep, when: Entry) -> None:
        for asset, names in step.removed.items():
            for name in names:
                self._alarms.pop(self._topics.alarm(asset, name), None)
                self._add_event(asset, name, {"state": "removed", "blind": False, "probability": None, **when})
            if asset not in self._assets:
                self._outbox.retain(self._topics.state(asset), b"")

    def _add_event(self, asset: str, name: str, event: Entry) -> None:
        whose = {"asset": asset} if asset else {}
        self._outbox.add_event(self._topics.alarm(asset, name), to_json({**whose, "alarm": name, **event}))
