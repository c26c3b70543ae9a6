"""The link to sensors that speak MQTT. Messages come on paho's thread, and only the newest of each sensor is kept."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from time import monotonic, sleep
from typing import NamedTuple

from paho.mqtt.client import MQTTMessage

from edgesched.arrays import Value
from edgesched.links.base import Delivery, Reply, Wanted
from edgesched.links.connection import START_SECONDS, UNPACED_OUTAGE_SECONDS, time_allowed
from edgesched.links.decoding import LONGEST_TEXT, Absent, NoReading, parse_json
from edgesched.links.mqtt.asking import Asking
from edgesched.links.mqtt.broker import Broker
from edgesched.links.mqtt.config import MqttSensor, Question
from edgesched.links.mqtt.freshness import Freshness
from edgesched.links.notices import Notices
from edgesched.links.panel import Channel
from edgesched.links.replies import Replies

_POLL_SECONDS = 0.01
_MEMORY_STEPS = 3  # an answer may be this late and still be known for what it is
_STALL_SECONDS = 60.0  # a pushed reading outlasts this much of a stall, as its sensor may not say it again
_ABSENCES_TO_TELL = 3
_ACCESS = "Check the broker's access rules."

Messages = dict[Channel, Value | None]
"""None is a message that held no reading."""


class _Held(NamedTuple):
    reading: Value
    until: float
    connection: int  # it may change unheard between two


class MqttLink:
    def __init__(
        self, sensors: Mapping[Channel, MqttSensor], broker: Broker, *, period: float, notify: Callable[[str], None]
    ) -> None:
        self.sensors, self.broker, self._notify, self.notices = sensors, broker, notify, Notices(notify)
        self.source = f"MQTT at {broker.name}"
        longest = max(each.timeout for each in sensors.values())
        self._allowed = time_allowed(period, unpaced=longest, longest=longest)
        self._max_age = max(period, self._allowed) + self._allowed
        self._longest_wait = 2 * period + _STALL_SECONDS
        self._outage_wait = 0.0 if period else UNPACED_OUTAGE_SECONDS
        self._changed = threading.Condition()
        self._heard: Messages = {}  # since the last exchange
        self._heard_at: dict[Channel, float] = {}
        self._absences: Counter[Channel] = Counter()  # messages that were about something else
        self._held: dict[Channel, _Held] = {}
        self._awaited: set[Channel] = set()
        self._signs_of_life: set[Channel] = set()  # of sleeping sensors, since they were last taken
        memory = _MEMORY_STEPS * max(period, self._allowed)
        self._askings = {channel: Asking(memory) for channel, each in sensors.items() if each.ask}
        self._answerers: dict[Question | None, list[Asking]] = defaultdict(list)  # one question may read several
        for channel, asking in self._askings.items():
            self._answerers[sensors[channel].ask].append(asking)
        self._is_reported_down = False
        by_topic = defaultdict(list)
        for channel, sensor in sensors.items():
            by_topic[sensor.topic].append(channel)
        for topic, channels in by_topic.items():
            broker.subscribe(topic, partial(self._receive, self._judges(channels)))

    def _judges(self, channels: list[Channel]) -> dict[Channel, Freshness]:
        sensors = {channel: self.sensors[channel] for channel in channels}
        return {
            channel: Freshness(each.stamps, max(each.holds or 0, self._max_age)) for channel, each in sensors.items()
        }

    def open(self) -> dict[str, str]:
        self.broker.start()
        deadline = monotonic() + START_SECONDS
        while not (self.broker.is_subscribed or self.broker.trouble) and monotonic() < deadline:
            sleep(_POLL_SECONDS)
        self._report()
        return {}

    def exchange(self, step: int, wanted: Wanted) -> dict[str, Reply]:
        replies, start = Replies(wanted), monotonic()
        channels = [(asset, name) for asset, names in wanted.items() for name in names]
        asked = {channel: ask for channel in channels if (ask := self.sensors[channel].ask)}
        connection = self.broker.connections if self.broker.is_subscribed else None
        put = set() if connection is None else self._ask(asked, start)
        if asked and not put:
            sleep(self._outage_wait)
        heard = self._take_heard(start)
        for channel, reading in heard.items():
            if reading is None:
                replies.fault(channel)
            else:
                replies.read(channel, reading, pushed=channel not in asked)
        for channel in asked.keys() - heard.keys():
            self._explain_silence(channel, asked[channel], connection if channel in put else None, replies)
        self._report()
        return replies.finish()

    def close(self) -> None:
        self.broker.close()

    def take_signs_of_life(self) -> set[Channel]:
        """The sleeping sensors that have spoken since the last call."""
        with self._changed:
            awake, self._signs_of_life = self._signs_of_life, set()
            return awake

    def heard_from(self, asset: str, sensors: Iterable[str]) -> dict[str, Value | None]:
        """What the coming step will get from these sensors."""
        with self._changed:
            return {name: self._heard[asset, name] for name in sensors if (asset, name) in self._heard}

    def _ask(self, asked: Mapping[Channel, Question], start: float) -> set[Channel]:
        """Gives the sensors that were asked, and not left to rest."""
        due = {channel: start + min(self.sensors[channel].timeout, self._allowed) for channel in asked}
        with self._changed:
            put = {channel for channel in asked if self._askings[channel].begin(start)}
            self._awaited = put.copy()
            while self._awaited and self.broker.is_connected:
                for channel in self._awaited:
                    while self._askings[channel].to_send and self.broker.has_room:
                        self._send(asked[channel])
                self._changed.wait(_POLL_SECONDS)
                self._awaited = {channel for channel in self._awaited if due[channel] > monotonic()}
            self._awaited = set()
        return put

    def _send(self, question: Question) -> None:
        for asking in self._answerers[question]:
            asking.sent(monotonic())
        self.broker.publish(question.topic, question.payload, retain=False)

    def _take_heard(self, start: float) -> Messages:
        """What has come since the last exchange, and what still holds."""
        connection = self.broker.connections if self.broker.is_connected else None
        with self._changed:
            heard, self._heard = self._heard, {}
            held: Messages = {
                channel: each.reading
                for channel, each in self._held.items()
                if start < each.until and each.connection == connection
            }
            return held | {
                channel: each
                for channel, each in heard.items()
                if start - self._heard_at[channel] <= self._longest_wait
            }

    def _explain_silence(self, channel: Channel, question: Question, connection: int | None, replies: Replies) -> None:
        broker, topic = self.broker, self.sensors[channel].topic
        if connection is None or topic in broker.refused_subscriptions:
            replies.undelivered(channel, Delivery.CLOSED)
        elif reason := broker.refused_publishes.get(question.topic):
            replies.undelivered(channel, Delivery.CLOSED)
            self.notices.trouble(channel, f"cannot be asked: {question.topic} is refused ({reason}). {_ACCESS}")
        elif not broker.is_connected or broker.connections != connection or not broker.is_drained:
            replies.undelivered(channel, Delivery.LOST)
        else:
            replies.fault(channel)
            silence = f"gave no answer on {topic} when asked on {question.topic}. Check both topics, and `timeout`."
            self.notices.trouble(channel, self.notices.troubles.get(channel, silence))

    def _report(self) -> None:
        broker = self.broker
        if broker.trouble and not self._is_reported_down:
            self._notify(f"No sensor can be heard on the MQTT broker {broker.name}: {broker.trouble}. Still trying.")
        elif self._is_reported_down and not broker.trouble:
            self._notify(f"The sensors' MQTT broker {broker.name} is answering.")
        self._is_reported_down = bool(broker.trouble)
        for channel, sensor in self.sensors.items() if broker.refused_subscriptions else ():
            if sensor.topic in broker.refused_subscriptions:
                self.notices.trouble(channel, f"cannot be heard: {sensor.topic} is refused. {_ACCESS}")

    def _receive(self, judges: Mapping[Channel, Freshness], message: MQTTMessage) -> None:
        if message.dup or not 0 < len(message.payload) <= LONGEST_TEXT:
            return  # an empty message only clears a retained one
        text = message.payload.decode(errors="replace")
        data, now = parse_json(text), time.time()
        with self._changed:
            for channel, judge in judges.items():
                if self.sensors[channel].holds or not message.retain:
                    self._consider(channel, text, partial(judge.doubt, data, text, now))
            self._changed.notify()

    def _consider(self, channel: Channel, text: str, doubt: Callable[[], str | None]) -> None:
        sensor, reading, trouble = self.sensors[channel], None, None
        try:
            reading = sensor.decoding.decode(text)
        except Absent as reason:  # devices send many things on one topic, so this is told only if nothing else comes
            self.notices.troubles[channel] = str(reason)
            self._absences[channel] += 1
            if self._absences[channel] == _ABSENCES_TO_TELL and channel not in self._heard_at:
                self.notices.trouble(channel, str(reason))
            return
        except NoReading as reason:
            trouble = str(reason)
        if sensor.wake:  # even a repeat: the node has not heard the answer
            self._signs_of_life.add(channel)
        if why := doubt():
            if not why.startswith("repeats"):
                self.notices.trouble(channel, f"sent a message that {why}.")
            elif channel in self._held:  # as a broker does after a reconnection
                self._held[channel] = self._held[channel]._replace(connection=self.broker.connections)
            return
        asking = self._askings.get(channel)
        if asking and not asking.heard(is_awaited=channel in self._awaited):
            return
        self._heard[channel], self._heard_at[channel] = reading, monotonic()
        self._held.pop(channel, None)
        if sensor.holds and reading is not None:
            self._held[channel] = _Held(reading, monotonic() + sensor.holds, self.broker.connections)
        self._awaited.discard(channel)
        if trouble:
            self.notices.trouble(channel, trouble)
        else:
            self.notices.mended(channel)
