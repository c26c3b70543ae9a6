"""The link to sensors on the gateway itself. They are read side by side, so a bad one costs only its own reading."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import monotonic

from edgesched.links.base import Delivery, Reply, Wanted
from edgesched.links.connection import time_allowed
from edgesched.links.decoding import Decoding, NoReading, Silent
from edgesched.links.local.drivers import PythonSource
from edgesched.links.local.reader import Outcome, Reader
from edgesched.links.local.sources import NotAsked, TextSource
from edgesched.links.local.switches import Pin, Switch, Switcher
from edgesched.links.notices import Notices
from edgesched.links.panel import Channel
from edgesched.links.power import NotSwitched, Power
from edgesched.links.replies import Replies
from edgesched.model import Model

_OUT_OF_TIME = "was not read, as the step ran out of time. If that is common, raise the period."
_SWITCHING_SECONDS = 10.0  # for the power commands of a step, or of the exit


@dataclass(frozen=True)
class LocalSensor:
    source: TextSource
    decoding: Decoding
    switch: Switch | None
    settle: float  # seconds from power to the read
    timeout: float
    is_passive: bool = False  # it is looked at in every step, and its silence is no fault


class LocalLink:
    source = "this machine"

    def __init__(
        self,
        sensors: Mapping[Channel, LocalSensor],
        models: Mapping[str, Model],
        *,
        period: float,
        notify: Callable[[str], None],
    ) -> None:
        self._sensors, self._notify, self.notices = sensors, notify, Notices(notify)
        longest = _SWITCHING_SECONDS + max(each.settle + each.timeout for each in sensors.values())
        self._allowed = time_allowed(period, unpaced=longest, longest=longest)
        self._modules = {each.source.module for each in sensors.values() if isinstance(each.source, PythonSource)}
        self._switches = {channel: each.switch for channel, each in sensors.items() if each.switch}
        self._switcher = Switcher()
        self._power = Power(self._switcher, self._switches, models)
        self._reader = Reader()
        self._passive = [channel for channel, each in sensors.items() if each.is_passive]
        self._left_on: set[Switch] = set()
        self._is_open = False

    def open(self) -> dict[str, str]:
        for switch in dict.fromkeys(self._switches.values()):
            if isinstance(switch, Pin):
                self._switcher.claim(switch)
        self._is_open = True
        self._switch_off_all_but([], monotonic() + _SWITCHING_SECONDS)
        for module in self._modules:
            module.start()
        for module in self._modules:
            module.check()
        return {}

    def exchange(self, step: int, wanted: Wanted) -> dict[str, Reply]:
        replies, deadline = Replies(wanted), monotonic() + self._allowed
        asked = [(asset, name) for asset, names in wanted.items() for name in names]
        channels = list(dict.fromkeys(asked + self._passive))
        self._switch_off_all_but(channels, min(deadline, monotonic() + _SWITCHING_SECONDS))
        ready = self._switch_on(step, channels, replies)
        self._mend_drivers()
        outcomes = self._read_all(ready, deadline)
        for channel in ready:
            self._take(channel, outcomes.get(self._sensors[channel].source, NotAsked()), replies)
        self._mend_drivers()
        return replies.finish()

    def close(self) -> None:
        if self._is_open:
            self._left_on.clear()
            self._switch_off_all_but([], monotonic() + _SWITCHING_SECONDS)
        self._is_open = False
        self._switcher.release()
        for module in self._modules:
            module.close()

    def _mend_drivers(self) -> None:
        for module in self._modules:
            module.mend()

    def _switch_off_all_but(self, channels: list[Channel], deadline: float) -> None:
        self._switcher.deadline = deadline
        failures = self._power.switch_off_all_but(channels)
        for switch in failures.keys() - self._left_on:
            self._notify(f"A sensor could not be switched off, and may still be on: {failures[switch]}.")
        self._left_on = set(failures)

    def _switch_on(self, step: int, channels: list[Channel], replies: Replies) -> dict[Channel, float]:
        """The sensors that are warm, and the moment from which each may be read."""
        ready = {}
        for channel in channels:
            sensor = self._sensors[channel]
            try:
                since = self._power.switch_on(channel, step)
            except NotSwitched as reason:
                replies.unpowered(channel)
                self._take(channel, NoReading(f"was not switched on, as {reason}."), replies)
                continue
            if since is None or step - since.step >= sensor.decoding.sensor.warmup:
                ready[channel] = since.moment + sensor.settle if since else 0.0
        return ready

    def _read_all(self, ready: Mapping[Channel, float], deadline: float) -> dict[TextSource, Outcome]:
        jobs: dict[TextSource, tuple[float, float]] = {}  # the moment to start, and the timeout
        for channel, moment in ready.items():
            sensor = self._sensors[channel]
            start, timeout = jobs.get(sensor.source, (0.0, 0.0))
            jobs[sensor.source] = max(start, moment), max(timeout, sensor.timeout)
        return self._reader.read_all(jobs, deadline)

    def _take(self, channel: Channel, outcome: Outcome, replies: Replies) -> None:
        sensor = self._sensors[channel]
        if isinstance(outcome, str):
            try:
                replies.read(channel, sensor.decoding.decode(outcome), pushed=sensor.is_passive)
                self.notices.mended(channel)
                return
            except NoReading as reason:
                if sensor.is_passive and isinstance(reason, Silent):
                    return
                outcome = reason.with_traceback(None)
        self.notices.trouble(channel, _OUT_OF_TIME if isinstance(outcome, NotAsked) else str(outcome))
        if sensor.is_passive:
            return
        if isinstance(outcome, NotAsked):
            replies.undelivered(channel, Delivery.LOST)
        else:
            replies.fault(channel)
