"""The coils that power Modbus sensors, and how long each has been on."""

from collections.abc import Sequence
from contextlib import suppress

from edgesched.links.modbus_bus import Bus, NoAnswer
from edgesched.links.modbus_map import Coil
from edgesched.model import Model


class Coils:
    def __init__(self, bus: Bus, coils: dict[str, Coil], model: Model) -> None:
        self._bus, self._coils = bus, coils
        self.maybe_on = set(coils.values())  # a crash may have left any of them on
        self._on_since: dict[Coil, int] = {}
        self._rivals: dict[Coil, set[Coil]] = {coil: set() for coil in self.maybe_on}
        for group in model.schedule.exclusive:
            members = {coils[name] for index in group if (name := model.sensors[index].name) in coils}
            for coil in members:
                self._rivals[coil] |= members - {coil}
        self.dropped_out = False  # a coil was found off that had been switched on

    def switch_off_all_but(self, sensors: Sequence[str]) -> None:
        """A coil that does not answer is tried again next time."""
        for coil in sorted(self.maybe_on - {self._coils.get(name) for name in sensors}):
            self._on_since.pop(coil, None)
            with suppress(NoAnswer):
                self._bus.switch(coil.unit, coil.address, False)
                self.maybe_on.remove(coil)

    def power(self, sensor: str, step: int) -> int | None:
        """Make sure that the sensor is on, and say for how many steps it has been. None if it has no coil."""
        coil = self._coils.get(sensor)
        if coil is None:
            return None
        # A relay module that restarts drops its coils and says nothing, so they are read back.
        if coil in self._on_since and not self._bus.read(coil.unit, "coil", coil.address)[0]:
            del self._on_since[coil]
            self.dropped_out = True
        if coil not in self._on_since:
            if self._rivals[coil] & self.maybe_on:
                raise NoAnswer
            self.maybe_on.add(coil)
            self._bus.switch(coil.unit, coil.address, True)
            self._on_since[coil] = step
        return step - self._on_since[coil]
