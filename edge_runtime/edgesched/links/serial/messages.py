"""The native protocol's messages, to and from frames. There is no I/O here.

Messages are named tuples: one is built on each side of every step, and tuples are the quickest to build.
"""

import re
from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from edgesched.links.serial.framing import Deframer, escape, frame, unescape

VERSION = 1
STEP_MODULUS = 1 << 32
LONGEST_LEASE_MS = (1 << 31) - 1
_UNKNOWN = "?"


class Status(Enum):
    """Why a powered sensor gave no reading."""

    WARMING = "warming"
    FAULT = "fault"


class Hello(NamedTuple):
    session: str
    version: int = VERSION

    def encode(self) -> bytes:
        return frame(f"HELLO {self.version} {self.session}")


class Greeting(NamedTuple):
    session: str
    device: str
    boot: str
    control: str | None
    sensors: tuple[str, ...]
    version: int = VERSION  # of any other version, only the session can be read

    def encode(self) -> bytes:
        fields = [escape(self.device), self.boot, _encode_control(self.control), *map(escape, self.sensors)]
        return frame(f"NODE {self.version} {self.session} {' '.join(fields)}")


class StepRequest(NamedTuple):
    session: str
    step: int
    lease_ms: int
    mask: int  # bit i is the i-th sensor of the greeting

    def encode(self) -> bytes:
        return frame(f"STEP {self.session} {self.step} {self.lease_ms} {self.mask:X}")


class Data(NamedTuple):
    session: str
    step: int
    lapses: int  # leases that have run out in this session
    control: str | None
    results: dict[int, str | Status]  # by place in the greeting

    def encode(self) -> bytes:
        results = "".join(
            f" {index}!{result.value}" if isinstance(result, Status) else f" {index}={escape(result)}"
            for index, result in self.results.items()
        )
        return frame(f"DATA {self.session} {self.step} {self.lapses} {_encode_control(self.control)}{results}")


class Bye(NamedTuple):
    session: str

    def encode(self) -> bytes:
        return frame(f"BYE {self.session}")


class Gone(NamedTuple):
    """The node does not have this session: it was reset, or the session has ended."""

    session: str

    def encode(self) -> bytes:
        return frame(f"GONE {self.session}")


Message = Hello | Greeting | StepRequest | Data | Bye | Gone


def steps_between(earlier: int, later: int) -> int:
    """The difference of two step numbers that wrap round: negative if `later` is in fact the older."""
    return (later - earlier + STEP_MODULUS // 2) % STEP_MODULUS - STEP_MODULUS // 2


def _encode_control(control: str | None) -> str:
    return escape(control) if control else _UNKNOWN


def _decode_control(field: str) -> str | None:
    return None if field == _UNKNOWN else unescape(field)


def _greeting(version: str, session: str, rest: str) -> Greeting | None:
    if int(version) != VERSION:
        return Greeting(session, "", "", None, (), int(version))
    fields = rest.split()
    if len(fields) < 3:
        return None
    return Greeting(session, unescape(fields[0]), fields[1], _decode_control(fields[2]), (*map(unescape, fields[3:]),))


def _data(session: str, step: str, lapses: str, control: str, rest: str) -> Data | None:
    found = _RESULT.findall(rest)
    results = {int(index): Status(status) if status else unescape(text) for index, text, status in found}
    return (
        Data(session, int(step), int(lapses), _decode_control(control), results) if len(results) == len(found) else None
    )


_RESULT = re.compile(r" (\d+)(?:=(\S*)|!(\w+))")
_SESSION, _COUNT = "([0-9A-F]{8})", r"(\d{1,10})"
_GRAMMAR: dict[str, tuple[re.Pattern[str], Callable[..., Message | None]]] = {
    "HELLO": (re.compile(f"{_COUNT} {_SESSION}(?: .*)?"), lambda version, session: Hello(session, int(version))),
    "NODE": (re.compile(f"{_COUNT} {_SESSION}( .*|)"), _greeting),
    "STEP": (
        re.compile(f"{_SESSION} {_COUNT} {_COUNT} ([0-9A-F]+)"),
        lambda session, step, lease, mask: StepRequest(session, int(step), int(lease), int(mask, 16)),
    ),
    "DATA": (re.compile(rf"{_SESSION} {_COUNT} {_COUNT} (\S+)((?: \d{{1,5}}(?:=\S*+|!warming|!fault))*+)"), _data),
    "BYE": (re.compile(_SESSION), Bye),
    "GONE": (re.compile(_SESSION), Gone),
}


def parse(body: str) -> Message | None:
    """The message in an intact frame, or None if it breaks the grammar."""
    verb, _, fields = body.partition(" ")
    if verb not in _GRAMMAR:
        return None
    pattern, build = _GRAMMAR[verb]
    match = pattern.fullmatch(fields)
    return build(*match.groups()) if match else None


class Decoder:
    """Bytes in, in pieces of any size; messages out."""

    def __init__(self) -> None:
        self._deframer = Deframer()

    @property
    def mid_frame(self) -> bool:
        return self._deframer.mid_frame

    def feed(self, data: bytes) -> list[Message]:
        return [message for body in self._deframer.feed(data) if (message := parse(body))]
