"""Putting a step's replies together, one sensor at a time."""

from collections import defaultdict
from dataclasses import dataclass, field

from edgesched.arrays import Value
from edgesched.links.base import Delivery, Reply, Wanted
from edgesched.links.panel import Channel


@dataclass
class _Draft:
    readings: dict[str, Value] = field(default_factory=dict)
    control: str | None = None
    flags: list[str] = field(default_factory=list)
    undelivered: dict[str, Delivery] = field(default_factory=dict)
    unpowered: list[str] = field(default_factory=list)
    pushed: list[str] = field(default_factory=list)


class Replies:
    def __init__(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._drafts = defaultdict(_Draft, {asset: _Draft() for asset in wanted})

    def read(self, channel: Channel, reading: Value, *, pushed: bool = False) -> None:
        asset, sensor = channel
        self._drafts[asset].readings[sensor] = reading
        if pushed:
            self._drafts[asset].pushed.append(sensor)

    def fault(self, channel: Channel) -> None:
        """The link works, and this sensor gave no reading."""
        self.flag(channel[0], f"fault:{channel[1]}")

    def undelivered(self, channel: Channel, delivery: Delivery) -> None:
        """There is no reading, and the sensor is not to blame."""
        self._drafts[channel[0]].undelivered[channel[1]] = delivery

    def unpowered(self, channel: Channel) -> None:
        self._drafts[channel[0]].unpowered.append(channel[1])

    def flag(self, asset: str, flag: str) -> None:
        self._drafts[asset].flags.append(flag)

    def control(self, asset: str, control: str) -> None:
        self._drafts[asset].control = control

    def add(self, asset: str, asked: list[str], reply: Reply) -> None:
        """Take in what one link says of an asset, of which it was asked for these sensors."""
        draft = self._drafts[asset]
        draft.readings.update(reply.readings)
        draft.control = reply.control or draft.control
        draft.flags += reply.flags
        draft.pushed += reply.pushed
        draft.unpowered += filter(reply.lost_power, asked)
        draft.undelivered |= {name: how for name in asked if (how := reply.delivery_of(name)) is not Delivery.ANSWERED}

    def finish(self) -> dict[str, Reply]:
        return {asset: self._reply(asset, draft) for asset, draft in self._drafts.items()}

    def _reply(self, asset: str, draft: _Draft) -> Reply:
        """An asset counts as answered unless none of its sensors was."""
        delivery, failures = Delivery.ANSWERED, draft.undelivered
        if failures and len(failures) == len(self._wanted.get(asset, ())) and not draft.readings:
            delivery = Delivery.LOST if Delivery.LOST in failures.values() else Delivery.CLOSED
        return Reply(
            delivery,
            draft.readings,
            draft.control,
            flags=tuple(dict.fromkeys(draft.flags)),
            undelivered={name: how for name, how in failures.items() if how is not delivery},
            unpowered=tuple(draft.unpowered),
            pushed=tuple(draft.pushed),
        )


def none_delivered(wanted: Wanted, delivery: Delivery) -> dict[str, Reply]:
    return dict.fromkeys(wanted, Reply(delivery))
