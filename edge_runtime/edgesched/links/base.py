"""The interface that the loop sees, whether the sensors are real or simulated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Protocol

from edgesched.arrays import Value


class Delivery(Enum):
    ANSWERED = "answered"
    LOST = "lost"  # the request may have arrived, so it is charged
    CLOSED = "closed"  # nothing was sent, so it is free


@dataclass(frozen=True, slots=True)
class Reply:
    delivery: Delivery
    readings: Mapping[str, Value] = field(default_factory=dict)  # only those that arrived
    control: str | None = None  # for step + 1; None is unknown
    power_lost: bool = False  # the sensors went off since the last reply: a reset, or an expired lease
    flags: tuple[str, ...] = ()  # for the log, such as "fault:flow" or "node_reset"
    truth: Mapping[str, Value] | None = None  # known only in simulation


class Link(Protocol):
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
