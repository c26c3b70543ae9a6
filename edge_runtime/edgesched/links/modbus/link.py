"""The link to off-the-shelf Modbus RTU devices: one line, for any number of assets."""

from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from time import monotonic, sleep

from edgesched.arrays import Value
from edgesched.links.base import Delivery, Reply, Wanted
from edgesched.links.connection import START_SECONDS, UNPACED_OUTAGE_SECONDS, Connection, time_allowed
from edgesched.links.modbus.bus import Bus, NoAnswer, OutOfTime, Refused
from edgesched.links.modbus.points import Point
from edgesched.links.modbus.relays import Relays
from edgesched.links.modbus_map import ModbusMap
from edgesched.links.notices import Notices
from edgesched.links.panel import Channel, sensor_of
from edgesched.links.port import Port, PortDown
from edgesched.links.power import NotSwitched, Power
from edgesched.links.replies import Replies, none_delivered


class ModbusLink:
    """`maps` are by asset, and agree on the line. `period` is the loop's, with 0 for unpaced."""

    def __init__(
        self, port: str, maps: Mapping[str, ModbusMap], *, period: float, notify: Callable[[str], None]
    ) -> None:
        self.source, self._maps, self._notify, self.notices = port, maps, notify, Notices(notify)
        first = next(iter(maps.values()))
        self._map_path, line = first.source, first.line
        coils = {(asset, name): coil for asset, plan in maps.items() for name, coil in plan.coils.items()}
        self._controls = {asset: plan.control for asset, plan in maps.items() if plan.control}
        points = [point for plan in maps.values() for point in plan.sensors.values()]
        self._witnesses = deque({point.unit: point for point in (*points, *self._controls.values())}.values())
        settling = sum(seconds for plan in maps.values() for seconds in plan.settle.values())
        requests = 4 + len(points) + len(self._controls) + 2 * len(coils)
        self._longest = START_SECONDS + settling + (line.timeout + line.pause) * requests
        self._timeout = time_allowed(period, unpaced=self._longest, longest=self._longest)
        self._outage_wait = min(self._timeout, UNPACED_OUTAGE_SECONDS)
        self._connection = Connection(port, lambda: Port(port, line.baud, line.parity, line.stop_bits), notify)
        self.bus = Bus(line.baud, line.timeout, line.pause)
        self._power = Power(Relays(self.bus), coils, {asset: plan.model for asset, plan in maps.items()})
        self._coils = coils
        self._has_told_of_control = False

    def open(self) -> dict[str, str]:
        if port := self._connection.open(monotonic() + START_SECONDS):
            self.bus.port, self.bus.deadline = port, monotonic() + START_SECONDS
            try:
                self._power.switch_off_all_but(())
                return self._read_controls()
            except PortDown as reason:
                self._connection.failed(reason)
        return {}

    def exchange(self, step: int, wanted: Wanted) -> dict[str, Reply]:
        start = monotonic()
        port = self._connection.open(start + self._outage_wait)
        if port is None:
            return none_delivered(wanted, Delivery.CLOSED)
        self.bus.port, self.bus.deadline = port, start + self._timeout
        try:
            replies = self._poll(step, wanted)
        except PortDown as reason:
            self._connection.failed(reason)
            replies = none_delivered(wanted, Delivery.LOST)
        if replies and all(reply.delivery is Delivery.LOST for reply in replies.values()):
            sleep(max(start + self._outage_wait - monotonic(), 0))
        return replies

    def close(self) -> None:
        if self._connection.port:
            self.bus.port, self.bus.deadline = self._connection.port, monotonic() + self._longest
            with suppress(PortDown):
                self._power.switch_off_all_but(())
        self._connection.close()
        if left := list(self._power.maybe_on):
            named = ", ".join(f"coil {coil.address} of unit {coil.unit}" for coil in left)
            self._notify(f"{self.source} could not switch off {named}. Those sensors may still be on.")

    def _poll(self, step: int, wanted: Wanted) -> dict[str, Reply]:
        replies, start = Replies(wanted), monotonic()
        channels = [(asset, name) for asset, names in wanted.items() for name in names]
        # Doubtful units come last, so that waiting for them cannot use up the others' time.
        channels.sort(key=lambda channel: self._point(channel).unit in self.bus.overdue)
        self._power.switch_off_all_but(channels)
        failures = self._read_sensors(step, channels, replies)
        for asset, control in self._read_controls().items():
            replies.control(asset, control)
        if failures and self.bus.answered_at < start:
            self._ask_a_witness({self._point(channel).unit for channel in failures})
        for channel, reason in failures.items():
            self._judge(channel, reason, start, replies)
        self._judge_line(start)
        return replies.finish()

    def _read_sensors(self, step: int, channels: list[Channel], replies: Replies) -> dict[Channel, Exception]:
        """All are switched on before any is read, so that they settle at the same time."""
        failures: dict[Channel, Exception] = {}
        ready_at = {}
        for channel in channels:
            plan, name = self._maps[channel[0]], channel[1]
            try:
                since = self._power.switch_on(channel, step)
            except NotSwitched as reason:
                failures[channel] = reason
                continue
            if self._power.was_found_off(channel, step):
                replies.unpowered(channel)
                replies.flag(channel[0], "coil_dropped")
            if since is None or step - since.step >= sensor_of(plan.model, name).warmup:
                ready_at[channel] = since.moment + plan.settle[name] if since and plan.settle[name] else 0.0
        for channel in sorted(ready_at, key=ready_at.__getitem__):
            try:
                if ready_at[channel] > self.bus.deadline:
                    raise OutOfTime
                sleep(max(ready_at[channel] - monotonic(), 0))
                self._take(channel, self._read(self._point(channel)), replies)
            except NoAnswer as reason:
                failures[channel] = reason
        return failures

    def _take(self, channel: Channel, reading: Value | None, replies: Replies) -> None:
        if reading is None:
            replies.fault(channel)
            self.notices.troubles[channel] = "has no reading: its register holds NaN, a fault value or an unlisted one."
        else:
            replies.read(channel, reading)
            self.notices.mended(channel)

    def _ask_a_witness(self, suspects: set[int]) -> None:
        """If another unit answers, the line is sound and the silent one is at fault."""
        self._witnesses.rotate()
        others = [point for point in self._witnesses if point.unit not in suspects]
        if others:
            witness = min(others, key=lambda point: point.unit not in self.bus.answering)
            with suppress(NoAnswer):
                self._read(witness)
            if witness.unit in self.bus.silent_since:
                self.bus.answering.clear()

    def _judge(self, channel: Channel, failure: Exception, start: float, replies: Replies) -> None:
        """Blame the sensor only for what cannot be the fault of the line, or of the step's length."""
        is_relay = isinstance(failure, NotSwitched)
        reason = failure.__cause__ if is_relay else failure
        unit = self._coils[channel].unit if is_relay else self._point(channel).unit
        if reason is None:
            trouble = f"was not switched on, as {failure}."
        elif isinstance(reason, Refused):
            keys = f"its coil, and [relays.{unit}]" if is_relay else "its table and register"
            trouble = f"was refused by unit {unit} ({reason}). Check {keys} in the map; addresses count from 0."
        elif unit in self.bus.silent_since and self.bus.answered_at > min(start, self.bus.silent_since[unit]):
            trouble = (
                f"gets no answer from unit {unit}, though others on {self.source} answer. Check its address and "
                "wiring. A slow device may need `pause`, `timeout` or `settle` in the map."
            )
        else:
            replies.undelivered(channel, Delivery.LOST)
            if unit in self.bus.slow:
                self.notices.trouble(channel, f"{self._too_slow} Its unit is {unit}.")
            elif isinstance(reason, OutOfTime) and not self.bus.overdue:
                self.notices.trouble(
                    channel, "was not read, as the step ran out of time. Raise the period or the baud."
                )
            return
        replies.fault(channel)
        self.notices.trouble(channel, trouble)

    @property
    def _too_slow(self) -> str:
        return f"answers, but later than the {self._timeout:.3g} s that a step allows. Raise the period."

    def _judge_line(self, start: float) -> None:
        if self.bus.answered_at > start:
            self._connection.answered()
        elif self.bus.silent_since and not self.bus.answering:
            self._connection.unanswered(
                f"does not answer. Check the wiring, and the speed and units in {self._map_path}."
            )

    def _read_controls(self) -> dict[str, str]:
        held: dict[tuple[int, str, int, int], list[int] | None] = {}  # assets may share one register
        controls = {}
        for asset, point in self._controls.items():
            place = (point.unit, point.table, point.register, point.count)
            if place not in held:
                held[place] = self._read_control(place)
            if (words := held[place]) and (control := point.decode(words)) is not None:
                controls[asset] = str(control)
        return controls

    def _read_control(self, place: tuple[int, str, int, int]) -> list[int] | None:
        try:
            return self.bus.read(*place)
        except NoAnswer as reason:
            if isinstance(reason, Refused) and not self._has_told_of_control:
                self._has_told_of_control = True
                self._notify(f"{self._map_path}: control was refused by its device ({reason}). Check its register.")
            return None

    def _point(self, channel: Channel) -> Point:
        return self._maps[channel[0]].sensors[channel[1]]

    def _read(self, point: Point) -> Value | None:
        return point.decode(self.bus.read(point.unit, point.table, point.register, point.count))
