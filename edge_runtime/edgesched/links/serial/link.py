"""The link to a node that speaks the native protocol."""

import math
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from time import monotonic, sleep

from edgesched.errors import InputError, LinkError
from edgesched.links.base import Delivery, Reply
from edgesched.links.connection import START_SECONDS, UNPACED_OUTAGE_SECONDS, Connection, time_allowed
from edgesched.links.panel import Panel
from edgesched.links.port import PortDown
from edgesched.links.serial.asking import Asker
from edgesched.links.serial.booting import Opener
from edgesched.links.serial.messages import LONGEST_LEASE_MS, STEP_MODULUS, Bye, Data, Greeting, Hello, StepRequest
from edgesched.links.serial.roster import Roster

DEFAULT_BAUD = 115200
_GOODBYE_SECONDS = 0.3
_HICCUP_SECONDS = 0.05  # a busy host can hold a reply up for this long


def new_session() -> str:
    """From the system's entropy and never from a seed, so that no restart repeats one."""
    return secrets.token_hex(4).upper()


class SerialLink:
    """`period` is the loop's, with 0 for unpaced. `timeout` bounds one step's exchange, retries included."""

    def __init__(
        self,
        port: str,
        panel: Panel,
        *,
        period: float,
        baud: int = DEFAULT_BAUD,
        timeout: float | None = None,
        device_id: str | None = None,
        notify: Callable[[str], None],
    ) -> None:
        if baud <= 0 or not (timeout is None or 0 < timeout < math.inf):
            raise InputError(f"{port}: the baud rate and the timeout must be above 0.")
        self.source, self._panel, self._baud, self._notify = port, panel, baud, notify
        self._timeout = timeout or time_allowed(period, unpaced=1.0, longest=5.0)
        # At short periods, a healthy link may make the next step late (never missed) rather than lose this one.
        self._timeout_if_healthy = timeout or max(self._timeout, min(self._timeout + period, _HICCUP_SECONDS))
        self._outage_wait = self._timeout if period else UNPACED_OUTAGE_SECONDS
        # Long enough that one lost step does not cut a warm-up short.
        self._lease_ms = min(round(1000 * max(2.5 * period + self._timeout, 3 * self._timeout, 2)), LONGEST_LEASE_MS)
        self._opener = Opener(port, baud)
        self._connection = Connection(port, self._opener.open, notify)
        self._asker = Asker(self._timeout, baud)
        self._device_id = device_id
        self._session = new_session()
        self._roster: Roster | None = None  # None until the node has greeted this session
        self._boot: str | None = None
        self._lapses = 0
        self._power_lost = False  # this and the flags wait for the next answered step
        self._flags: set[str] = set()
        self._reported_control = False

    def open(self) -> str | None:
        greeting = self._greet(monotonic() + START_SECONDS)
        self._power_lost = False
        return self._known_control(greeting.control) if greeting else None

    def exchange(self, step: int, sensors: Sequence[str]) -> Reply:
        start = monotonic()
        deadline = start + (self._timeout_if_healthy if self._connection.is_healthy else self._timeout)
        for _ in range(2):  # a node that was reset before the request came is greeted, and asked again
            if self._roster is None:
                self._greet(start + self._outage_wait)
            if self._roster is None or self._connection.port is None:
                return Reply(Delivery.CLOSED)
            request = StepRequest(self._session, step % STEP_MODULUS, self._lease_ms, self._roster.mask(sensors))
            try:
                answer = self._asker.ask(self._connection.port, request, deadline)
            except PortDown as reason:
                self._connection.failed(reason)
                self._end_session()
                break
            if isinstance(answer, Data):
                return self._reply(answer, self._roster, sensors)
            if answer is None:
                self._unanswered()
                break
            self._end_session()
            if self._asker.copies > 1:  # an earlier copy may have been sampled before the reset
                break
        return Reply(Delivery.LOST)

    def close(self) -> None:
        if self._roster and self._connection.port:
            with suppress(PortDown):
                self._asker.ask(self._connection.port, Bye(self._session), monotonic() + _GOODBYE_SECONDS)
        self._connection.close()
        self._end_session()

    def _greet(self, deadline: float) -> Greeting | None:
        """The session stays the same until it is greeted, so a slow greeting may span several steps."""
        while port := self._connection.open(deadline):
            sleep(max(min(self._opener.silent_until, deadline) - monotonic(), 0))
            if self._opener.silent_until > deadline:
                break
            try:
                greeting = self._asker.ask(port, Hello(self._session), min(deadline, self._opener.reopen_at))
            except PortDown as reason:
                self._connection.failed(reason)
                self._opener.start_over()
                if monotonic() < deadline:
                    continue
                break
            if isinstance(greeting, Greeting):
                self._accept(greeting)
                return greeting
            if monotonic() >= self._opener.reopen_at:
                self._connection.close()
                continue
            self._unanswered()
            break
        return None

    def _accept(self, greeting: Greeting) -> None:
        try:
            roster = Roster(self.source, greeting, self._panel)
            if self._device_id not in (None, greeting.device):
                raise LinkError(
                    f"{self.source} is the board {greeting.device!r}, not {self._device_id!r}. "
                    "Plug the right board in, or start the gateway again with this one's --device-id."
                )
        except LinkError:
            self._connection.close()
            raise
        if self._boot is not None:
            self._flags.add("reconnected" if greeting.boot == self._boot else "node_reset")
        self._roster, self._device_id, self._boot = roster, greeting.device, greeting.boot
        self._lapses, self._power_lost = 0, True  # a new session starts with every sensor off
        self._opener.start_over()
        self._connection.answered()

    def _reply(self, data: Data, roster: Roster, sensors: Sequence[str]) -> Reply:
        self._connection.answered()
        readings, faults = roster.translate(sensors, data.results)
        control = self._known_control(data.control)
        if data.lapses != self._lapses:
            self._lapses, self._power_lost = data.lapses, True
            self._flags.add("lease_expired")
        reply = Reply(Delivery.ANSWERED, readings, control, self._power_lost, (*sorted(self._flags), *faults))
        self._power_lost, self._flags = False, set()
        return reply

    def _known_control(self, control: str | None) -> str | None:
        if control is None or control in self._panel.controls:
            return control
        if self._panel.controls:
            self._flags.add("invalid_control")
            if not self._reported_control:
                self._reported_control = True
                self._notify(f"{self.source} gave the control {control!r}, which {self._panel.name} does not have.")
        return None

    def _unanswered(self) -> None:
        if self._asker.heard_late:
            self._connection.unanswered(
                f"answers, but later than the {self._timeout:.3g} s that a step allows. Raise the period or --timeout."
            )
        elif self._asker.heard_noise:
            self._connection.unanswered(f"sends only noise. Is the node's speed {self._baud} baud?")
        else:
            self._connection.unanswered("does not answer. Is the node powered, and running edgesched firmware?")
        if self._connection.port is None:
            self._end_session()

    def _end_session(self) -> None:
        self._session, self._roster = new_session(), None
