"""Battery nodes as docs/guides/sleeping-nodes.md has them, all played by one MQTT client, over a lossy radio."""

import heapq
import json
import random
import threading
import time
from contextlib import contextmanager

from broker_rig import device
from link_rigs import repeating

TRIES = 3


class SleepingNodes:
    """A node publishes on NAME/reading and is told on wake/NAME. `read(name)` gives its reading."""

    def __init__(self, names, read, period, *, loss=0.0, drift=0.0, patience=0.35, fallback=5, seed=0):
        self._read, self._period, self._loss, self._patience = read, period, loss, patience
        self._fallback = fallback * period
        self._random, self._lock = random.Random(seed), threading.Lock()
        self.pace = {name: 1 + self._random.uniform(-drift, drift) for name in names}  # of each node's clock
        self.wakes = {name: [] for name in names}  # wall times
        self.orders = {name: [] for name in names}  # that it obeyed
        self._awake = {}  # name -> (payload, tries left)
        self._alarms, self._next = [], {}
        for name in names:
            self._set_alarm(name, self._random.uniform(0, self._fallback))

    def _set_alarm(self, name, seconds):
        self._next[name] = time.monotonic() + seconds
        heapq.heappush(self._alarms, (self._next[name], name))

    def _hear(self, _, message):
        name = message.topic.removeprefix("wake/")
        with self._lock:
            if name in self._awake and not message.retain and self._random.random() >= self._loss:
                del self._awake[name]
                self.orders[name].append(json.loads(message.payload))
                self._set_alarm(name, self.orders[name][-1]["sleep"] * self.pace[name])

    def _tick(self, client):
        time.sleep(0.01)
        with self._lock:
            while self._alarms and self._alarms[0][0] <= time.monotonic():
                moment, name = heapq.heappop(self._alarms)
                if moment == self._next[name]:
                    self._act(client, name)

    def _act(self, client, name):
        if name not in self._awake:
            self.wakes[name].append(time.time())
            self._awake[name] = json.dumps({"value": self._read(name), "seq": len(self.wakes[name])}), TRIES
        payload, tries = self._awake.pop(name)
        if not tries:
            self._set_alarm(name, self._fallback)
            return
        self._awake[name] = payload, tries - 1
        if self._random.random() >= self._loss:
            client.publish(f"{name}/reading", payload)
        self._set_alarm(name, self._patience)

    @contextmanager
    def running(self, port):
        with device(port, "wake/#", self._hear) as client, repeating(lambda: self._tick(client)):
            yield self


WIRING = {"mqtt": "{asset}/reading", "field": "value", "wake": "wake/{asset}"}
