"""Telling the operator of a sensor's trouble once, and not in every step."""

from collections.abc import Callable

from edgesched.links.panel import Channel, full_name

_MOST_TOLD = 20  # a cause that strikes a thousand assets needs no thousand lines


class Notices:
    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self.troubles: dict[Channel, str] = {}  # of the sensors whose last try failed
        self._told: set[Channel] = set()

    def trouble(self, channel: Channel, text: str) -> None:
        """`text` is the rest of a sentence that starts with the sensor's name."""
        self.troubles[channel] = text
        if channel in self._told:
            return
        self._told.add(channel)
        if len(self._told) <= _MOST_TOLD:
            self._notify(f"The sensor {full_name(*channel)} {text}")
        elif len(self._told) == _MOST_TOLD + 1:
            self._notify("More sensors have trouble. `edgesched conform --config` lists them all.")

    def mended(self, channel: Channel) -> None:
        self.troubles.pop(channel, None)
