"""A strict gateway for the conformance checks: it never retries, and accepts only the answer that is due."""

import math
from contextlib import suppress
from time import monotonic, sleep
from typing import TypeVar

from edgesched.errors import InputError, LinkError
from edgesched.links.connection import START_SECONDS
from edgesched.links.port import PortDown
from edgesched.links.serial.asking import Asker
from edgesched.links.serial.booting import FIRST_WORD_SECONDS, Opener
from edgesched.links.serial.link import new_session
from edgesched.links.serial.messages import Bye, Data, Decoder, Gone, Greeting, Hello, Message, StepRequest

Answer = TypeVar("Answer", Greeting, Data, Gone)

_LEASE_MS = 30_000
_PIECE = 32  # bytes sent at once: half of an Uno's receive buffer


class Failure(Exception):
    """The node broke a rule. The text says what it did."""


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)


class Examiner:
    greeting: Greeting  # of the current session

    def __init__(self, port: str, baud: int, timeout: float) -> None:
        if baud <= 0 or not 0 < timeout < math.inf:
            raise InputError(f"{port}: the baud rate and the timeout must be above 0.")
        opener = Opener(port, baud)
        self.port, self.timeout, self._baud = opener.open(), timeout, baud
        self._decoder = Decoder()
        self._heard: list[Message] = []
        self.session = new_session()
        try:
            if not Asker(timeout, baud).ask(self.port, Hello(new_session()), monotonic() + FIRST_WORD_SECONDS):
                self.port.close()
                self.port = opener.open()
                sleep(max(opener.silent_until - monotonic(), 0))
            self.start_afresh(START_SECONDS / 2)
        except (Failure, PortDown):
            self.port.close()
            raise LinkError(f"{port} does not answer HELLO. Check its power and firmware, and --baud.") from None

    def start_afresh(self, booting: float = 0.0) -> None:
        """Begin a session as a real gateway would, and get past all that earlier requests left on the line."""
        asker = Asker(8 * self.timeout, self._baud)
        require(bool(asker.ask(self.port, Hello(new_session()), monotonic() + booting + self.timeout)), "no greeting")
        self.session = new_session()
        self.port.write(Hello(self.session).encode())
        while not isinstance(greeting := self._next("HELLO"), Greeting) or greeting.session != self.session:
            pass
        self.greeting = greeting

    def greet(self) -> Greeting:
        self.session = new_session()
        self.greeting = self.expect(Hello(self.session).encode(), Greeting)
        require(self.greeting.session == self.session, "NODE did not repeat HELLO's session")
        return self.greeting

    def request(self, step: int, mask: int = 1, lease_ms: int = _LEASE_MS) -> bytes:
        return StepRequest(self.session, step, lease_ms, mask).encode()

    def step(self, step: int, mask: int = 1, lease_ms: int = _LEASE_MS, before: bytes = b"") -> Data:
        """Answers come in order, so if this step's comes next then `before` was rightly ignored."""
        data = self.expect(before + self.request(step, mask, lease_ms), Data)
        require((data.session, data.step) == (self.session, step), f"step {step} was due, and it gave {data}")
        return data

    def expect(self, line: bytes, kind: type[Answer]) -> Answer:
        for start in range(0, len(line), _PIECE):
            self.port.write(line[start : start + _PIECE])
            sleep(10 * _PIECE / self._baud)
        answer = self._next(repr(line[-60:]))
        if not isinstance(answer, kind):
            raise Failure(f"it answered {line[-60:]!r} with {answer}")
        return answer

    def _next(self, asked: str) -> Message:
        deadline, received = monotonic() + self.timeout, b""
        while not self._heard:
            require(monotonic() < deadline, f"no valid answer to {asked}; it sent {received!r}")
            data = self.port.read(deadline - monotonic())
            received = (received + data)[-100:]
            self._heard += self._decoder.feed(data)
        return self._heard.pop(0)

    def close(self) -> None:
        with suppress(Failure, PortDown):
            self.expect(Bye(self.session).encode(), Gone)
        self.port.close()
