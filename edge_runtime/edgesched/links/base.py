"""The interface that the loop sees, whether the sensors are real or simulated."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Protocol

from edgesched.arrays import Value


class Delivery(Enum):
    ANSWERED = "answered"
    LOST = "lost"  # the request may have arrived, so it is charged
    CLOSED = "closed"  # nothing was sent, so it is free


@dataclass(slots=True)
class Reply:
    """What came of one step, for one asset. It is not frozen, as that would triple the time to build one."""

    delivery: Delivery  # of every sensor that `undelivered` does not name
    readings: Mapping[str, Value] = field(default_factory=dict)  # only those that arrived
    control: str | None = None  # for step + 1; None is unknown
    power_lost: bool = False  # all sensors went off since the last reply: a reset, or an expired lease
    flags: tuple[str, ...] = ()  # for the log, such as "fault:flow" or "node_reset"
    truth: Mapping[str, Value] | None = None  # known only in simulation
    undelivered: Mapping[str, Delivery] = field(default_factory=dict)  # sensors whose own link gave no answer
    unpowered: Collection[str] = ()  # sensors that went off since the last reply, if not all did
    pushed: Collection[str] = ()  # sensors that sent a fresh reading by themselves, to be believed though unasked

    def delivery_of(self, sensor: str) -> Delivery:
        return self.undelivered.get(sensor, self.delivery)

    def lost_power(self, sensor: str) -> bool:
        return self.power_lost or sensor in self.unpowered


class Link(Protocol):
    """The way to one asset's sensors."""

    source: str  # for the log's header: "simulated", or the port

    def open(self) -> str | None:
        """Try to connect, and return the control for the first step if it is known.

        A port that is absent or silent is no error: `exchange` keeps trying. What retrying cannot
        mend, such as the wrong board, raises LinkError.
        """

    def exchange(self, step: int, sensors: Sequence[str]) -> Reply:
        """Power exactly these sensors for this step and read them, within a bounded time."""

    def close(self) -> None:
        """Switch the sensors off if that is possible, and release the port."""


Wanted = Mapping[str, Sequence[str]]
"""The sensors to power, by asset. Every sensor of an asset that is left out is off."""


class SiteLink(Protocol):
    """The way to the sensors of any number of assets. Its methods promise what those of `Link` do."""

    source: str

    def open(self) -> Mapping[str, str]:
        """The controls for the first step, by asset, where they are known."""

    def exchange(self, step: int, wanted: Wanted) -> Mapping[str, Reply]:
        """A reply for each wanted asset, and for any other that has news: a pushed reading, a control or a flag."""

    def close(self) -> None: ...
