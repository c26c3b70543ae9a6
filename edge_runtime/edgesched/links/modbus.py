"""The link to off-the-shelf Modbus RTU devices."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic, sleep

from edgesched.arrays import Value
from edgesched.links.base import Delivery, Reply
from edgesched.links.connection import START_SECONDS, UNPACED_OUTAGE_SECONDS, Connection, time_allowed
from edgesched.links.modbus_bus import Bus, NoAnswer, OutOfTime, Refused
from edgesched.links.modbus_coils import Coils
from edgesched.links.modbus_map import Point, load_map
from edgesched.links.port import Port, PortDown
from edgesched.model import Model


class ModbusLink:
    """`period` is the loop's, with 0 for unpaced."""

    def __init__(
        self, port: str, map_path: Path, model: Model, *, period: float, notify: Callable[[str], None]
    ) -> None:
        self.source, self._map_path, self._notify = port, map_path, notify
        self._map = plan = load_map(Path(map_path), model)
        self._warmups = {sensor.name: sensor.warmup for sensor in model.sensors}
        self._units = {each.unit for each in (*plan.sensors.values(), *plan.coils.values(), plan.control) if each}
        self._longest = START_SECONDS + plan.timeout * (4 + len(plan.sensors) + 2 * len(plan.coils))
        self._timeout = time_allowed(period, unpaced=self._longest, longest=self._longest)
        self._outage_wait = min(self._timeout, UNPACED_OUTAGE_SECONDS)
        self._connection = Connection(port, lambda: Port(port, plan.baud, plan.parity, plan.stop_bits), notify)
        self._bus = Bus(plan.baud, plan.timeout)
        self._coils = Coils(self._bus, plan.coils, model)
        self._reported: set[tuple[str, type[NoAnswer]]] = set()

    def open(self) -> str | None:
        if port := self._connection.open(monotonic() + START_SECONDS):
            self._bus.port, self._bus.deadline = port, monotonic() + START_SECONDS
            try:
                self._coils.switch_off_all_but(())
                return self._read_control()
            except PortDown as reason:
                self._connection.failed(reason)
        return None

    def exchange(self, step: int, sensors: Sequence[str]) -> Reply:
        start = monotonic()
        port = self._connection.open(start + self._outage_wait)
        if port is None:
            return Reply(Delivery.CLOSED)
        self._bus.port, self._bus.deadline = port, start + self._timeout
        try:
            if reply := self._poll(step, sensors):
                return reply
        except PortDown as reason:
            self._connection.failed(reason)
        sleep(max(start + self._outage_wait - monotonic(), 0))
        return Reply(Delivery.LOST)

    def close(self) -> None:
        if self._connection.port:
            self._bus.port, self._bus.deadline = self._connection.port, monotonic() + self._longest
            with suppress(PortDown):
                self._coils.switch_off_all_but(())
        self._connection.close()
        if left := sorted(self._coils.maybe_on):
            named = ", ".join(f"coil {coil.address} of unit {coil.unit}" for coil in left)
            self._notify(f"{self.source} could not switch off {named}. Those sensors may still be on.")

    def _poll(self, step: int, sensors: Sequence[str]) -> Reply | None:
        """None if the step failed as a whole, which is no sensor's fault."""
        self._coils.switch_off_all_but(sensors)
        readings, flags, out_of_time = self._read_sensors(step, sensors)
        control = self._read_control()
        if self._bus.answering:
            self._connection.answered()
        elif self._bus.overdue:
            self._connection.unanswered(
                f"does not answer. Check the wiring, and the speed and units in {self._map_path}."
            )
        if not readings and (out_of_time or self._units <= self._bus.overdue):
            return None
        power_lost, self._coils.dropped_out = self._coils.dropped_out, False
        return Reply(Delivery.ANSWERED, readings, control, power_lost, (*flags, *["coil_dropped"] * power_lost))

    def _read_sensors(self, step: int, sensors: Sequence[str]) -> tuple[dict[str, Value], list[str], bool]:
        readings, flags, out_of_time = {}, [], False
        # Doubtful units come last, so that waiting for them cannot use up the others' time.
        for name in sorted(sensors, key=lambda name: self._map.sensors[name].unit in self._bus.overdue):
            try:
                on_for = self._coils.power(name, step)
                if on_for is not None and on_for < self._warmups[name]:
                    continue
                reading = self._read(self._map.sensors[name])
            except NoAnswer as reason:
                self._explain(f"sensors.{name}", reason)
                reading, out_of_time = None, out_of_time or isinstance(reason, OutOfTime)
            if reading is None:
                flags.append(f"fault:{name}")
            else:
                readings[name] = reading
        return readings, flags, out_of_time

    def _read_control(self) -> str | None:
        try:
            control = self._read(self._map.control) if self._map.control else None
        except NoAnswer as reason:
            self._explain("control", reason)
            return None
        return None if control is None else str(control)

    def _read(self, point: Point) -> Value | None:
        return point.decode(self._bus.read(point.unit, point.table, point.register, point.count))

    def _explain(self, place: str, reason: NoAnswer) -> None:
        """Tell the operator, once, of a failure that only they can mend."""
        if isinstance(reason, Refused):
            problem = (
                f"was refused by its device ({reason}). Check its table, register and coil; addresses count from 0."
            )
        elif isinstance(reason, OutOfTime) and not self._bus.overdue:
            problem = "was not read, as the step ran out of time. If that is common, raise the period or the baud rate."
        else:
            return
        if (place, type(reason)) not in self._reported:
            self._reported.add((place, type(reason)))
            self._notify(f"{self._map_path}: {place} {problem}")
