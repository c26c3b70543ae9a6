"""The output that speaks MQTT."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from edgesched.bundle import Bundle
from edgesched.gateway.outputs.base import Output
from edgesched.gateway.outputs.mqtt.discovery import Discovery
from edgesched.gateway.outputs.mqtt.inbox import Inbox
from edgesched.gateway.outputs.mqtt.outbox import Outbox
from edgesched.gateway.outputs.mqtt.reporter import Reporter
from edgesched.gateway.outputs.mqtt.topics import Topics
from edgesched.gateway.problems import Notify
from edgesched.gateway.requests import Requests
from edgesched.gateway.totals import RunTotals
from edgesched.links.mqtt.broker import Broker, check_topic
from edgesched.links.mqtt.settings import MqttSettings
from edgesched.logs.assets import asset_headers
from edgesched.logs.lines import to_json
from edgesched.logs.steps import SiteStep

_STATUS_KEYS = ("source", "bundle_sha256", "model", "filter", "period", "shadow", "variables", "numbers", "groups")
_LONGEST_FLUSH = 2.0
_RETRY_SECONDS = 30.0  # for messages that the broker's access rules discarded


class Publisher(Output):
    def __init__(
        self,
        settings: MqttSettings,
        environment: Mapping[str, str],
        assets: Iterable[str],
        totals: RunTotals,
        requests: Requests,
        notify: Notify,
        monotonic: Callable[[], float],
    ) -> None:
        self._totals, self._notify, self._monotonic = totals, notify, monotonic
        root = check_topic("topic", settings.root)
        self._topics = Topics(root)
        self._broker = Broker(settings, check_topic("client_id", settings.client_id or root), environment)
        self._inbox = Inbox(self._broker, settings, assets, requests)
        self._outbox = Outbox(self._broker, settings.queue)
        self._reporter = Reporter(settings, self._topics, self._outbox, totals, monotonic)
        prefix = check_topic("discovery_prefix", settings.discovery_prefix.rstrip("/"))
        self._discovery = Discovery(prefix, self._topics) if settings.home_assistant else None
        self._header: dict[str, Any] | None = None
        self._state = "online"
        self._status_sent: object = None
        self._retry_at = monotonic() + _RETRY_SECONDS

    def begin(self, bundle: Bundle, header: dict[str, Any]) -> None:
        is_first, self._header = self._header is None, header
        self._controls = {asset: own["controls"] for asset, own in asset_headers(header).items()}
        self._reporter.begin(header)
        self._announce(header, {})
        if is_first:
            self._totals.dropped["mqtt"] = 0
            self._broker.start(self._topics.status, '{"state": "offline"}')
            self._notify(f"Publishing to {self._topics.root}/ on the MQTT broker {self._broker.name}.")

    def write_site(self, step: SiteStep) -> None:
        self._reporter.report(step)
        if step.removed and self._header:
            self._announce(self._header, step.removed)
        self._totals.dropped["mqtt"] = self._outbox.dropped
        self.idle()

    def idle(self) -> None:
        self._report_trouble()
        self._send()

    def close(self) -> None:
        if self._header is None:
            return
        deadline = time.monotonic() + _LONGEST_FLUSH
        self._flush(lambda: self._outbox.is_empty and self._broker.is_connected, deadline)
        self._state = "stopped"
        self._flush(lambda: self._broker.is_drained, deadline + 1)
        self._report_trouble()
        self._totals.dropped["mqtt"] += len(self._outbox.posteriors)
        self._broker.close()

    def take_controls(self) -> dict[str, str]:
        return self._inbox.take_controls(self._controls, self._notify)

    def _announce(self, header: dict[str, Any], removed: Mapping[str, Iterable[str]]) -> None:
        if discovery := self._discovery:
            for asset, alarms in removed.items():
                discovery.recall(asset, alarms)
                self._outbox.retain(discovery.topic(asset), b"")  # unless it is announced again below
            for topic, config in discovery.messages(header):
                self._outbox.retain(topic, to_json(config))

    def _report_trouble(self) -> None:
        broker, problems = self._broker, self._totals.problems
        if topic := None if broker.trouble else broker.refused_publish:
            reason = f"the MQTT broker discards what is published to {topic}"
            problems.note("mqtt", reason, "ALARM: {}. Check its access rules.")
        else:
            began = f"No connection to the MQTT broker {broker.name}: {{}}. Still trying."
            problems.note("mqtt", broker.trouble, began, f"Connected to the MQTT broker {broker.name}.")
        topic = broker.refused_subscription
        refusal = topic and f"the MQTT broker refused the subscription to {topic}"
        problems.note("control", refusal, "ALARM: {}, so nothing comes from it. Check its access rules.")

    def _send(self) -> None:
        broker = self._broker
        if not broker.has_room or self._header is None:
            return
        if broker.refused_publishes and self._monotonic() >= self._retry_at:
            self._retry_at, self._status_sent = self._monotonic() + _RETRY_SECONDS, None
            for topic in broker.refused_publishes.copy():
                self._outbox.resend(topic)
        problems = self._totals.problems.copy()
        if not broker.refused_publishes:
            problems.pop("mqtt", None)  # if this arrives, the connection is back
        if self._status_sent != (news := (self._state, self._header["run"], broker.connections, problems)):
            self._status_sent = news
            about = {key: self._header[key] for key in _STATUS_KEYS if key in self._header}
            status = {"state": self._state, **about, "problems": problems, "dropped": self._totals.dropped}
            broker.publish(self._topics.status, to_json(status), retain=True)
        self._outbox.send()

    def _flush(self, is_done: Callable[[], bool], deadline: float) -> None:
        self._send()
        while not (is_done() or self._broker.trouble) and time.monotonic() < deadline:
            time.sleep(0.005)
            self._send()
