"""Telling sleeping nodes, over MQTT, when they are next wanted. docs/guides/sleeping-nodes.md gives the message."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial

from paho.mqtt.client import MQTTMessage

from edgesched.arrays import Value
from edgesched.errors import InputError
from edgesched.gateway.sleep.appointments import Appointments, SleepingNode
from edgesched.links.base import Reply, Wanted
from edgesched.links.decoding import parse_json
from edgesched.links.mqtt.link import MqttLink
from edgesched.links.replies import Replies
from edgesched.site import Site

_GATHER_SECONDS = 0.5  # for the rest of a node's readings, once the first has come
_SENDING_SECONDS = 0.05  # at a time
_FARTHEST_SECONDS = 1e8


class Sleepers:
    """A node is told to wake half a period before its step, so it may be out by that much either way."""

    def __init__(self, link: MqttLink, period: float) -> None:
        if not period:
            raise InputError("A sensor with `wake` is told a time, so the run needs a period above 0.")
        self._link, self._period = link, period
        self._nodes = _find_nodes(link, period)
        self._by_channel = {(node.asset, name): node for node in self._nodes for name in node.sensors}
        self._promised: dict[SleepingNode, float] = {}  # by an earlier run, as the broker has retained it
        self._gathering: dict[SleepingNode, float] = {}  # since when
        self._to_answer: dict[SleepingNode, None] = {}
        self._to_restore: dict[SleepingNode, None] = {}
        self._connections = 0
        self._has_begun = False
        for node in self._nodes:
            link.broker.subscribe(node.topic, partial(self._note_promise, node))

    def follow(self, site: Site, until_next_step: Callable[[], float]) -> None:
        self._site, self._until_next_step = site, until_next_step
        self._appointments = Appointments(site, self._nodes)
        for node in self._nodes:
            if node.due is not None:
                self._appointments.adopt(node, node.due)

    def idle(self) -> None:
        """Answer the nodes that are awake, so that they can sleep without waiting for the step."""
        now = time.monotonic()
        for channel in self._link.take_signs_of_life():
            self._gathering.setdefault(self._by_channel[channel], now)
        woken = {}
        for node, since in list(self._gathering.items()):
            heard = self._link.heard_from(node.asset, node.sensors)
            is_overdue = node.due is None or node.due <= self._site.step  # it needs a new time, even with no reading
            if (heard or is_overdue) and not self._appointments.has_woken(node):
                if len(heard) < len(node.sensors) and now - since < _GATHER_SECONDS:
                    continue
                woken[node] = {name: reading for name, reading in heard.items() if reading is not None}
            del self._gathering[node]
            self._to_answer[node] = None
        self._appointments.wake(woken, in_step=False)
        self._send()

    def settle(self, wanted: Wanted, replies: Mapping[str, Reply]) -> Mapping[str, Reply]:
        """Between the site's `choose` and `observe`. Gives the replies, with a flag for each reading that is missed."""
        woken: dict[SleepingNode, dict[str, Value]] = defaultdict(dict)
        for asset, reply in replies.items():
            for name in (*reply.readings, *(flag.removeprefix("fault:") for flag in reply.flags)):
                if (node := self._by_channel.get((asset, name))) and not self._appointments.has_woken(node):
                    woken[node] |= {name: reply.readings[name]} if name in reply.readings else {}
        self._appointments.wake(woken, in_step=True)
        self._to_answer |= dict.fromkeys(woken)
        self._begin()
        missed = self._appointments.settle(can_hear=self._link.broker.is_subscribed)
        self._send()
        if not missed:
            return replies
        flagged = Replies(wanted)
        for asset, reply in replies.items():
            flagged.add(asset, list(wanted.get(asset, ())), reply)
        for node in missed:
            for name in node.sensors:
                flagged.flag(node.asset, f"overslept:{name}")
        return flagged.finish()

    def _begin(self) -> None:
        """Once the broker has sent what it retains, every node gets an appointment."""
        if self._has_begun or not self._link.broker.is_subscribed or self._connections != self._link.broker.connections:
            return
        self._has_begun = True
        for node, wake_at in self._promised.copy().items():
            if node.due is None:
                steps = (wake_at - time.time() - self._until_next_step()) / self._period
                self._appointments.adopt(node, self._site.step + 1 + math.ceil(steps))
        unknown = [node for node in self._nodes if node.due is None]
        self._appointments.invite(unknown)
        self._to_restore |= dict.fromkeys(unknown)

    def _note_promise(self, node: SleepingNode, message: MQTTMessage) -> None:
        if message.retain:
            data = parse_json(message.payload.decode(errors="replace"))
            wake_at = data.get("wake_at") if isinstance(data, dict) else None
            if isinstance(wake_at, int | float) and 0 < wake_at < time.time() + _FARTHEST_SECONDS:
                self._promised[node] = wake_at

    def _send(self) -> None:
        broker, deadline = self._link.broker, time.monotonic() + _SENDING_SECONDS
        if self._connections != broker.connections:  # a broker that restarted may have lost what it retained
            self._connections = broker.connections
            self._to_restore = dict.fromkeys(node for node in self._nodes if node.due is not None)
        for waiting in (self._to_answer, self._to_restore):
            while waiting and broker.is_connected and time.monotonic() < deadline:
                if broker.has_room:
                    self._tell(waiting.popitem()[0])
                else:
                    time.sleep(0.001)

    def _tell(self, node: SleepingNode) -> None:
        if node.due is None:
            return
        seconds = self._until_next_step() + (node.due - self._site.step - 1.5) * self._period
        order = {"wake_at": round(time.time() + seconds, 3), "sleep": round(max(seconds, 0), 3)}
        if reason := self._link.broker.refused_publishes.get(node.topic):
            trouble = (
                f"cannot be told when to wake: {node.topic} is refused ({reason}). Check the broker's access rules."
            )
            self._link.notices.trouble((node.asset, node.sensors[0]), trouble)
        self._link.broker.publish(node.topic, json.dumps(order).encode(), retain=True)


def _find_nodes(link: MqttLink, period: float) -> list[SleepingNode]:
    """Sensors with one `wake` topic are one node."""
    nodes: dict[str, SleepingNode] = {}
    for (asset, name), sensor in link.sensors.items():
        if sensor.wake:
            node = nodes.setdefault(sensor.wake, SleepingNode(asset, (), sensor.wake, None))
            if node.asset != asset:
                raise InputError(
                    f"{asset} and {node.asset} have the same wake topic, {sensor.wake}. Put {{asset}} in it."
                )
            node.sensors += (name,)
            if sensor.longest_sleep:
                node.longest = min(max(int(sensor.longest_sleep / period), 1), node.longest or 1 << 62)
    return list(nodes.values())
