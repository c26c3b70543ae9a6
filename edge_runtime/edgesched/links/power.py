"""Which power switches are on and since when, whether they are relay coils, pins or commands."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from time import monotonic
from typing import Generic, NamedTuple, Protocol, TypeVar

from edgesched.links.panel import Channel
from edgesched.model import Model

Switch = TypeVar("Switch", bound=Hashable)
_Switch = TypeVar("_Switch", contravariant=True)


class NotSwitched(Exception):
    """The text says why."""


class Hand(Protocol[_Switch]):
    """What works the switches. Both methods raise NotSwitched if they cannot."""

    def turn(self, switch: _Switch, on: bool) -> None: ...

    def has_dropped(self, switch: _Switch) -> bool:
        """Whether a switch that was turned on is known to be off."""


class Since(NamedTuple):
    step: int
    moment: float  # on the monotonic clock


def exclusions(asset: str, model: Model) -> list[list[Channel]]:
    """The groups of which at most one may be on."""
    return [[(asset, model.sensors[index].name) for index in group] for group in model.schedule.exclusive]


class Power(Generic[Switch]):
    def __init__(self, hand: Hand[Switch], switches: Mapping[Channel, Switch], models: Mapping[str, Model]) -> None:
        self._hand, self._switches = hand, switches
        self.maybe_on = dict.fromkeys(switches.values())  # a crash may have left any of them on
        self._since: dict[Switch, Since] = {}
        self._dropped_at: dict[Switch, int] = {}
        self._rivals: dict[Switch, set[Switch]] = defaultdict(set)
        for asset, model in models.items():
            for group in exclusions(asset, model):
                members = {switches[channel] for channel in group if channel in switches}
                for switch in members:
                    self._rivals[switch] |= members - {switch}

    def switch_off_all_but(self, channels: Iterable[Channel]) -> dict[Switch, NotSwitched]:
        """Returns those that would not go off. They are tried again next time."""
        kept, failures = {self._switches.get(channel) for channel in channels}, {}
        for switch in [each for each in self.maybe_on if each not in kept]:
            self._since.pop(switch, None)
            del self.maybe_on[switch]
            try:
                self._hand.turn(switch, False)
            except NotSwitched as reason:
                self.maybe_on[switch], failures[switch] = None, reason
        return failures

    def switch_on(self, channel: Channel, step: int) -> Since | None:
        """Make sure that the sensor is on, and say since when. None if it has no switch."""
        switch = self._switches.get(channel)
        if switch is None:
            return None
        if switch in self._since and self._since[switch].step != step and self._hand.has_dropped(switch):
            del self._since[switch]
            self._dropped_at[switch] = step
        if switch not in self._since:
            if not self._rivals[switch].isdisjoint(self.maybe_on):
                raise NotSwitched("a sensor that it excludes may still be on")
            self.maybe_on[switch] = None
            self._hand.turn(switch, True)
            self._since[switch] = Since(step, monotonic())
        return self._since[switch]

    def was_found_off(self, channel: Channel, step: int) -> bool:
        return channel in self._switches and self._dropped_at.get(self._switches[channel]) == step
