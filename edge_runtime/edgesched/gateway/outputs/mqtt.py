"""What goes to MQTT and what comes from it. docs/fleet.md lists the topics."""

import json
import socket
import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote

from paho.mqtt.client import MQTTMessage

from edgesched.bundle import Bundle
from edgesched.gateway.loop import Notify, Output
from edgesched.gateway.settings import MqttSettings
from edgesched.gateway.totals import RunTotals
from edgesched.links.broker import Broker, check_topic
from edgesched.logs.lines import LineEncoder, Step, timestamp

_STATUS_KEYS = ("source", "bundle_sha256", "model", "filter", "period", "shadow", "variables")
_MOST_ALARM_EVENTS = 1000
_LONGEST_FLUSH = 2.0


class Publisher(Output):
    """While the broker is away the newest posteriors wait. Alarms wait apart, so that no posterior displaces one."""

    def __init__(
        self, settings: MqttSettings, environment: Mapping[str, str], totals: RunTotals, notify: Notify
    ) -> None:
        self._totals, self._notify, self._holds = totals, notify, settings.control_holds
        self._topic = check_topic("topic", (settings.topic or f"edgesched/{socket.gethostname()}").rstrip("/"))
        self._broker = Broker(settings, check_topic("client_id", settings.client_id or self._topic), environment)
        if settings.control_topic is not None:
            self._broker.subscribe(check_topic("control_topic", settings.control_topic), self._receive)
        self._posteriors: deque[bytes] = deque(maxlen=settings.queue)
        self._events: deque[tuple[str, bytes]] = deque(maxlen=_MOST_ALARM_EVENTS)
        self._alarms: dict[str, tuple[bool, bytes]] = {}  # the latest word on each
        self._control: deque[tuple[int, str]] = deque(maxlen=1)  # with the connection that it came by
        self._header: dict[str, Any] | None = None
        self._state = "online"
        self._status_sent: object = None
        self._connections_seen = 0
        self._has_warned = False

    def begin(self, bundle: Bundle, header: dict[str, Any]) -> None:
        self._encode, self._places = LineEncoder(bundle.model), dict.fromkeys(each.name for each in bundle.model.alarms)
        self._controls = bundle.model.control_index
        is_first, self._header = self._header is None, header
        if is_first:
            self._totals.dropped["mqtt"] = 0
            self._broker.start(f"{self._topic}/status", json.dumps({"state": "offline"}))
            self._notify(f"Publishing to {self._topic}/ on the MQTT broker {self._broker.name}.")

    def write(self, step: Step) -> None:
        self._totals.dropped["mqtt"] += len(self._posteriors) == self._posteriors.maxlen
        self._posteriors.append(self._encode(step)[:-1])
        for name in {**self._places, **self._alarms}:
            if name not in self._alarms or self._alarms[name][0] != (name in step.alarms):
                self._note_alarm(name, step)
        self.idle()

    def idle(self) -> None:
        self._report_trouble()
        self._send()

    def close(self) -> None:
        if self._header is None:
            return
        deadline = time.monotonic() + _LONGEST_FLUSH
        self._flush(lambda: not (self._posteriors or self._events) and self._broker.is_connected, deadline)
        self._report_trouble()
        self._state = "stopped"
        self._flush(lambda: self._broker.is_drained, deadline + 1)
        self._totals.dropped["mqtt"] += len(self._posteriors)
        self._broker.close()

    def take_control(self) -> str | None:
        """The control for the coming step, if one has arrived."""
        if not self._control:
            return None
        connection, name = self._control[0] if self._holds else self._control.pop()
        if self._holds and not (self._broker.is_connected and connection == self._broker.connections):
            return None  # it may have changed unheard
        if name in self._controls:
            return name
        if name and not self._has_warned:
            self._has_warned = True
            self._notify(f"MQTT gave the control {name!r}, which the model does not have. Such messages are ignored.")
        return None

    def _receive(self, message: MQTTMessage) -> None:
        if self._holds or not message.retain:  # a retained event is an old one
            self._control.append((self._broker.connections, message.payload[:1000].decode(errors="replace").strip()))

    def _note_alarm(self, name: str, step: Step) -> None:
        raised = name in step.alarms
        event = {
            "alarm": name,
            "state": "raised" if raised else "cleared",
            "probability": step.posterior.alarm_chances.get(name),
            "step": step.number,
            "time": timestamp(step.time),
        }
        self._alarms[name] = raised, json.dumps(event).encode()
        self._events.append((name, self._alarms[name][1]))

    def _report_trouble(self) -> None:
        trouble, problems = self._broker.trouble, self._totals.problems
        if trouble and "mqtt" not in problems:
            problems["mqtt"] = trouble
            self._notify(f"No connection to the MQTT broker {self._broker.name}: {trouble}. Still trying.")
        elif not trouble and "mqtt" in problems:
            del problems["mqtt"]
            self._notify(f"Connected to the MQTT broker {self._broker.name}.")
        if not (topic := self._broker.refused_subscription):
            problems.pop("control", None)
        elif "control" not in problems:
            problems["control"] = f"the MQTT broker refused the subscription to {topic}"
            self._notify(f"ALARM: {problems['control']}, so no control comes from it. Check its access rules.")

    def _send(self) -> None:
        broker = self._broker
        if not broker.has_room or self._header is None:
            return
        if self._connections_seen != broker.connections:  # a broker that restarted has lost what it retained
            self._connections_seen, self._status_sent = broker.connections, None
            waiting = {name for name, _ in self._events}
            self._events.extend((name, event) for name, (_, event) in self._alarms.items() if name not in waiting)
        problems = {name: text for name, text in self._totals.problems.copy().items() if name != "mqtt"}
        if self._status_sent != (self._state, self._header["run"], problems):
            self._status_sent = (self._state, self._header["run"], problems)
            status = {"state": self._state, **{key: self._header[key] for key in _STATUS_KEYS}, "problems": problems}
            status["dropped"] = self._totals.dropped
            broker.publish(f"{self._topic}/status", json.dumps(status).encode(), retain=True)
        while self._events and broker.has_room:
            name, event = self._events.popleft()
            broker.publish(f"{self._topic}/alarms/{quote(name, safe='')}", event, retain=True)
        while self._posteriors and broker.has_room:
            broker.publish(f"{self._topic}/posterior", self._posteriors.popleft(), retain=False)

    def _flush(self, is_done: Callable[[], bool], deadline: float) -> None:
        self._send()
        while not (is_done() or self._broker.trouble) and time.monotonic() < deadline:
            time.sleep(0.005)
            self._send()
