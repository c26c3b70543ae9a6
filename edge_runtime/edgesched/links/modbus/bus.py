"""Modbus RTU requests, one at a time, with care that a late reply is never taken for the next.

pymodbus builds and checks the frames. Its serial client is not used, as that times out by the wall
clock, hides why a port would not open, and sends the next request straight after a timeout.
"""

import logging
from time import monotonic

from pymodbus.client.mixin import ModbusClientMixin
from pymodbus.exceptions import ModbusException
from pymodbus.framer.base import FramerRTU
from pymodbus.pdu import ModbusPdu

from edgesched.links.modbus.points import BIT_TABLES
from edgesched.links.port import Port

logging.getLogger("pymodbus").addHandler(logging.NullHandler())  # or it prints a line for each byte of noise

_LONGEST_REPLY = 256  # bytes
_REST_TIMEOUTS = 12  # a unit that has failed twice is left for this many timeouts, while others answer


class NoAnswer(Exception):
    """The unit did not answer, or not in a way that can be trusted."""


class Refused(NoAnswer):
    """The unit answered with a Modbus exception."""


class OutOfTime(NoAnswer):
    """The step's time ran out before the request could be sent, or before its own timeout."""


class _Requests(ModbusClientMixin[ModbusPdu]):
    """Builds requests, and sends none."""

    def execute(self, no_response_expected: bool, request: ModbusPdu) -> ModbusPdu:
        return request


_BUILD = _Requests()
_READERS = {
    "holding": _BUILD.read_holding_registers,
    "input": _BUILD.read_input_registers,
    "coil": _BUILD.read_coils,
    "discrete": _BUILD.read_discrete_inputs,
}


class Bus:
    """Set `port` and `deadline` before each round of requests."""

    port: Port
    deadline: float

    def __init__(self, baud: int, timeout: float, pause: float = 0.0) -> None:
        self._timeout = timeout
        self._gap = max(3.5 * 11 / baud, 0.00175, pause)  # at least the silence that the standard requires
        self.least_request_seconds = 17 * 11 / baud + self._gap  # a read of two registers, and its answer
        self._framer = FramerRTU(False, None)
        self._quiet_at = 0.0  # nothing is sent before this
        self._resting_until: dict[int, float] = {}
        self.overdue: set[int] = set()  # units that may still answer an old request
        self.answering: set[int] = set()  # units that answered their last request
        self.slow: set[int] = set()  # units whose last answer came after its step had given up on it
        self.silent_since: dict[int, float] = {}  # for units that have let a whole timeout pass
        self.answered_at = 0.0  # when any unit last did
        self.busy_seconds = 0.0  # in all, for requests, answers and the pauses after them
        self._cut_short: tuple[int, float] | None = None  # a unit that the step left in mid-wait, and its due time

    def read(self, unit: int, table: str, address: int, count: int = 1) -> list[int]:
        reply = self._ask(_READERS[table](address, count=count, device_id=unit))
        words = [int(bit) for bit in reply.bits[:count]] if table in BIT_TABLES else list(reply.registers)
        if len(words) != count:
            raise self._distrust(unit)
        return words

    def switch(self, unit: int, coil: int, on: bool, *, trust_echo: bool = True) -> None:
        reply = self._ask(_BUILD.write_coil(coil, on, device_id=unit))
        if reply.address != coil or (trust_echo and bool(reply.bits[0]) != on):
            raise self._distrust(unit)

    def write(self, unit: int, register: int, value: int) -> None:
        if self._ask(_BUILD.write_register(register, value, device_id=unit)).address != register:
            raise self._distrust(unit)

    def _ask(self, request: ModbusPdu) -> ModbusPdu:
        unit = request.dev_id
        if self.answering and monotonic() < self._resting_until.get(unit, 0):
            raise NoAnswer
        if unit in self.overdue:
            # However late it is, this could be the old reply. Drop it, and whatever follows it.
            self._transact(request)
            self._quiet_at = monotonic() + max(self._timeout, self._gap)
            self.overdue.remove(unit)
        reply = self._transact(request)
        if reply.function_code & 0x7F != request.function_code:
            raise self._distrust(unit)
        if reply.isError():
            raise Refused(f"Modbus exception {getattr(reply, 'exception_code', '?')}")
        return reply

    def _transact(self, request: ModbusPdu) -> ModbusPdu:
        unit = request.dev_id
        self._drain()
        self.port.write(self._framer.buildFrame(request))
        sent = monotonic()
        try:
            return self._await(unit, sent + self._timeout)
        finally:
            self.busy_seconds += max(self._quiet_at, monotonic()) - sent

    def _await(self, unit: int, due: float) -> ModbusPdu:
        received = b""
        while len(received) < _LONGEST_REPLY and (left := min(due, self.deadline) - monotonic()) > 0:
            received += self.port.read(left)
            try:
                used, reply = self._framer.handleFrame(received[:_LONGEST_REPLY], unit, 0)
            except ModbusException:
                break
            if reply and used < len(received):  # two replies, or one and noise: which was meant?
                break
            if reply:
                self._answered(unit)
                return reply
        else:
            if self.deadline < due and len(received) < _LONGEST_REPLY:
                self._distrust(unit, due)
                self._cut_short = unit, due
                raise OutOfTime
        self._was_silent(unit)
        raise self._distrust(unit, due)

    def _answered(self, unit: int) -> None:
        self.answered_at = monotonic()
        self._quiet_at = self.answered_at + self._gap
        self.answering.add(unit)
        self.slow.discard(unit)
        self._resting_until.pop(unit, None)
        self.silent_since.pop(unit, None)

    def _was_silent(self, unit: int) -> None:
        self.slow.discard(unit)
        self.silent_since.setdefault(unit, monotonic())

    def _drain(self) -> None:
        """Wait until the line has been quiet for long enough, dropping all that comes."""
        while monotonic() < self.deadline:
            if self.port.read(min(self._quiet_at, self.deadline) - monotonic()):
                self._quiet_at = max(self._quiet_at, monotonic() + max(self._timeout / 4, self._gap))
                if self._cut_short:
                    self.slow.add(self._cut_short[0])
                    self.silent_since.pop(self._cut_short[0], None)
                    self._cut_short = None
                continue
            if self._cut_short and monotonic() >= self._cut_short[1]:
                self._was_silent(self._cut_short[0])
                self._cut_short = None
            if self._quiet_at <= monotonic() < self.deadline:
                return
        raise OutOfTime

    def _distrust(self, unit: int, due: float = 0.0) -> NoAnswer:
        self._quiet_at = max(due, monotonic()) + max(self._timeout, self._gap)
        if unit in self.overdue and self.answering:
            self._resting_until[unit] = monotonic() + _REST_TIMEOUTS * self._timeout
        self.overdue.add(unit)
        self.answering.discard(unit)
        return NoAnswer()
