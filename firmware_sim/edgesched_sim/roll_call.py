"""Trying every sensor of a gateway's config once, one at a time, and saying what to mend."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count
from time import monotonic, sleep

from edgesched.arrays import Value
from edgesched.errors import EdgeschedError, InputError
from edgesched.gateway.linking.configured import connect
from edgesched.gateway.loading import load_site
from edgesched.gateway.settings import Settings
from edgesched.links.base import Delivery, Reply, SiteLink
from edgesched.links.connection import time_allowed
from edgesched.links.panel import Channel, passive_names, sensor_of
from edgesched.model.sensors import Sensor

_PATIENT_PERIOD = 10.0  # links get at least the time of such a step, so that a slow sensor can be timed
_POLL_SECONDS = 0.1
_NOTHING = Reply(Delivery.ANSWERED)


@dataclass(frozen=True)
class Attempt:
    asset: str
    sensor: str
    reading: Value | None = None
    seconds: float | None = None
    problem: str | None = None  # what to mend
    remark: str | None = None


def roll_call(settings: Settings, listen: float = 5.0) -> Iterator[Attempt]:
    """Sensors that cannot be asked get `listen` seconds to speak. Nothing is logged, and no node is told to sleep."""
    if not settings.is_real:
        raise InputError("The config simulates its readings, so it has no sensors to try. Give a port or [sensors].")
    if not 0 <= listen <= 86_400:
        raise InputError(f"--listen is {listen}; give seconds, from 0 to 86400.")
    if settings.mqtt:  # the id of a running gateway would push that off the broker
        settings = replace(
            settings, mqtt=replace(settings.mqtt, client_id=f"{settings.mqtt.client_id or 'edgesched'}/try")
        )
    return _RollCall(settings, listen).run()


class _RollCall:
    def __init__(self, settings: Settings, listen: float) -> None:
        loaded = load_site(settings)
        self._listen, self._steps = listen, count(1)
        self._allowed = time_allowed(loaded.period, unpaced=float("inf"), longest=float("inf"))
        self._notes: list[str] = []
        models = [(group, bundle.model) for group, bundle in loaded.groups]
        self._links = connect(settings, models, max(loaded.period, _PATIENT_PERIOD), self._notes.append)

    def run(self) -> Iterator[Attempt]:
        for link in self._links.parts:
            channels = [channel for channel, route in self._links.routes.items() if route is link]
            self._notes.clear()
            with closing(link):
                yield from self._try_link(link, channels)

    def _try_link(self, link: SiteLink, channels: list[Channel]) -> Iterator[Attempt]:
        left = dict.fromkeys(channels)
        heard: dict[Channel, Value] = {}
        try:
            link.open()
            for channel in filter(self._can_be_asked, channels):
                attempt, delivery = self._ask(link, channel, heard)
                del left[channel]
                yield attempt
                if delivery is Delivery.CLOSED and self._trouble(link, channel) is None:
                    yield from (Attempt(*each, problem=attempt.problem) for each in left)
                    return
            yield from self._listen_to(link, list(left), heard)
        except EdgeschedError as error:
            yield from (Attempt(*each, problem=f"Not tried: {error}") for each in left)

    def _can_be_asked(self, channel: Channel) -> bool:
        wiring = self._links.wiring
        if channel in wiring.mqtt:
            return wiring.mqtt[channel].ask is not None
        return channel[1] not in passive_names(wiring.models[channel[0]])

    def _exchange(self, link: SiteLink, channel: Channel | None, heard: dict[Channel, Value]) -> Reply:
        replies = link.exchange(next(self._steps), {channel[0]: [channel[1]]} if channel else {})
        heard |= {(asset, name): each for asset, reply in replies.items() for name, each in reply.readings.items()}
        return replies.get(channel[0], _NOTHING) if channel else _NOTHING

    def _ask(self, link: SiteLink, channel: Channel, heard: dict[Channel, Value]) -> tuple[Attempt, Delivery]:
        sensor = self._sensor(channel)
        for _ in range(sensor.warmup + 1):
            start = monotonic()
            reply = self._exchange(link, channel, heard)
            seconds, delivery = monotonic() - start, reply.delivery_of(sensor.name)
            if delivery is not Delivery.ANSWERED or f"fault:{sensor.name}" in reply.flags:
                break
        if (reading := reply.readings.get(sensor.name)) is None:
            took = None if delivery is Delivery.CLOSED else seconds
            return Attempt(*channel, None, took, self._explain(link, channel, reply)), delivery
        problem = _misfit(sensor, channel[0], reading)
        if seconds > self._allowed:
            problem = problem or f"A step allows it only {self._allowed:.3g} s. Raise the period."
        remark = "Its warm-up was not waited for." if sensor.warmup else None
        return Attempt(*channel, reading, seconds, problem, remark), delivery

    def _listen_to(self, link: SiteLink, channels: Sequence[Channel], heard: dict[Channel, Value]) -> Iterator[Attempt]:
        deadline = monotonic() + self._listen
        while not heard.keys() >= set(channels):
            self._exchange(link, None, heard)
            if monotonic() >= deadline:
                break
            sleep(_POLL_SECONDS)
        is_down = bool(self._notes) and self._notes[-1].endswith("Still trying.")
        for channel in channels:
            trouble = self._trouble(link, channel)
            if channel in heard:
                problem = _misfit(self._sensor(channel), channel[0], heard[channel])
                yield Attempt(*channel, heard[channel], problem=problem, remark=self._advice(channel))
            elif is_down or trouble:
                yield Attempt(*channel, problem=self._explain(link, channel, Reply(Delivery.LOST)))
            else:
                quiet = f"It sent nothing in {self._listen:g} s. Make it report, or raise --listen."
                yield Attempt(*channel, remark=f"{quiet} {self._advice(channel) or ''}".rstrip())

    def _advice(self, channel: Channel) -> str | None:
        wired = self._links.wiring.mqtt.get(channel)
        if wired and not (wired.holds or wired.wake):
            return 'Each message counts once. If it reports only when it changes, give it `holds = "2h"`.'
        return None

    def _sensor(self, channel: Channel) -> Sensor:
        return sensor_of(self._links.wiring.models[channel[0]], channel[1])

    @staticmethod
    def _trouble(link: SiteLink, channel: Channel) -> str | None:
        notices = getattr(link, "notices", None)  # a native node gives no reasons
        return notices and notices.troubles.get(channel)

    def _explain(self, link: SiteLink, channel: Channel, reply: Reply) -> str:
        if trouble := self._trouble(link, channel):
            return f"It {trouble}"
        if reply.delivery_of(channel[1]) is not Delivery.ANSWERED:
            return self._notes[-1].removesuffix(" Still trying.") if self._notes else f"{link.source} does not answer."
        if f"fault:{channel[1]}" in reply.flags:
            return "Its node reports a fault. Check the sensor's wiring and power."
        return "Its node says that it is still warming up. Check that the model's warmup is as long as the firmware's."


def _misfit(sensor: Sensor, asset: str, reading: Value) -> str | None:
    code = sensor.response.encode(reading)
    if code is None:
        return "That is not a reading of this sensor in the model. Check how it is spelled."
    usual = [sensor.from_common(asset, end) for end in sensor.usual]
    for name, (low, high) in (("valid", sensor.valid), ("usual", usual)):
        if not low <= code <= high:
            return (
                f"That is outside the model's {name} range, {low:g} to {high:g}. Check its unit, `scale` and `offset`."
            )
    return None
