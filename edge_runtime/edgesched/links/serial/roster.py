"""Matching a node's sensors to the model's."""

from collections.abc import Sequence

from edgesched.arrays import Value
from edgesched.errors import LinkError
from edgesched.links.decoding import reading_from_text
from edgesched.links.panel import Panel
from edgesched.links.serial.messages import VERSION, Greeting, Status


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(name if name.isprintable() else repr(name) for name in names[:16])
    return f"[{shown}{', ...' if len(names) > 16 else ''}]"


class Roster:
    """A node may have more sensors than the model, and list them in any order."""

    def __init__(self, port: str, greeting: Greeting, panel: Panel) -> None:
        if greeting.version != VERSION:
            raise LinkError(
                f"{port} speaks protocol version {greeting.version}, and this gateway speaks {VERSION}. "
                "Upgrade the older of the two."
            )
        places = {name: place for place, name in enumerate(greeting.sensors)}
        if len(places) < len(greeting.sensors):
            raise LinkError(f"{port} names a sensor twice in {_listed(greeting.sensors)}. Mend its firmware.")
        if missing := [name for name in panel.sensors if name not in places]:
            raise LinkError(
                f"{port} has sensors {_listed(greeting.sensors)}, but {panel.name} needs {_listed(missing)}"
                f"{' too' if len(missing) < len(panel.sensors) else ''}. Wrong board or wrong bundle?"
            )
        self._sensors = {name: (places[name], sensor) for name, sensor in panel.sensors.items()}
        self._passive = panel.passive  # a node never speaks first, so these are collected in every step

    def mask(self, names: Sequence[str]) -> int:
        return sum({1 << self._sensors[name][0] for name in (*names, *self._passive)})

    def translate(self, names: Sequence[str], results: dict[int, str | Status]) -> tuple[dict[str, Value], list[str]]:
        """The readings of the sensors that were asked for or are passive, and a flag for each that is at fault."""
        readings, flags = {}, []
        for name in (*names, *self._passive.difference(names)):
            place, sensor = self._sensors[name]
            result = results.get(place, Status.FAULT)
            if isinstance(result, str):
                readings[name] = reading_from_text(sensor, result)
            elif result is Status.FAULT and name not in self._passive:
                flags.append(f"fault:{name}")
        return readings, flags
