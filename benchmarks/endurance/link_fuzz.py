"""Mutation fuzzing of the wire codec, Modbus replies and the Modbus map, under caps on memory and time.

Each input must give a result or a clear error. Usage: link_fuzz.py [SECONDS FOR EACH] [SEED]
"""

import resource
import sys
import time
from contextlib import suppress

from pymodbus.framer.base import FramerRTU

from edgesched.errors import LinkError
from edgesched.links.modbus.bus import Bus, NoAnswer
from edgesched.links.modbus_map import read_map
from edgesched.links.panel import Panel
from edgesched.links.serial.framing import frame
from edgesched.links.serial.messages import Data, Decoder, Greeting
from edgesched.links.serial.roster import Roster
from edgesched.storage.sections import Section
from edgesched_models import load_model
from edgesched_sim.board import Board
from edgesched_sim.node import Node
from edgesched_sim.world import ModelWorld
from fuzz_files import MOST_BYTES, fuzz

MODEL = load_model("station")
NAMES = tuple(MODEL.sensor_index)
BODIES = [
    b"HELLO 1 0BADCAFE",
    b"NODE 1 0BADCAFE board 00000001 ? " + " ".join(NAMES).encode(),
    b"STEP 0BADCAFE 12 3000 F",
    b"DATA 0BADCAFE 12 0 idle%20 0=21.5 1=-3e4 2!warming 3=high",
    b"BYE 0BADCAFE",
    b"GONE 0BADCAFE",
]
MAP = b"""bus = { baud = 9600, parity = "even", stop_bits = 1, timeout = 0.25 }
[sensors]
hygrometer = { unit = 1, register = 0, type = "int16", scale = 0.1, offset = -4, fault_values = [32767] }
light_scatter = { unit = 1, register = 1, table = "input", type = "float64", word_order = "little", scale = 9 }
particulates = { unit = 2, register = 2, coil = 0, coil_unit = 3 }
gas = { unit = 2, register = 3, type = "float32", values = { 0 = "low", 1 = "high" }, coil = 1 }
"""
TOKENS = [b"nan", b"inf", b"1e999", b"-1", b"0", b"true", b"[]", b"{}", b'""', b"9" * 400, b"9" * 5000, b"[" * 3000]
TOKENS += [b"%", b"%FF", b"$", b"*", b" ", b"?", b"=", b"!", b"4294967296", b"1979-05-27", b"\n[control]\n", b"0x"]


def mutate(data, rng):
    for _ in range(rng.randint(0, 3)):
        at = rng.randrange(len(data) + 1)
        piece = rng.choice([rng.choice(TOKENS), rng.randbytes(1), b"", data[at : at + 9] * rng.choice([2, 500])])
        data = data[:at] + piece + data[at + rng.choice([0, 1, 1, 2, 5]) :]
    return data


def codec_target():
    decoder, node = Decoder(), Node(Board(MODEL, ModelWorld(MODEL, 1)), "fuzz", lambda *_: None)
    roster = Roster("port", Greeting("", "", "", None, NAMES), Panel.of(MODEL))

    def attempt(rng):
        # The checksum is made after the mutation, or nothing would get past it.
        line = frame(mutate(rng.choice(BODIES), rng).decode("ascii", "ignore"))
        line = mutate(line, rng) if rng.random() < 0.2 else line
        assert all(Decoder().feed(answer) for answer in node.feed(line, time.monotonic()))
        for message in decoder.feed(line):
            if isinstance(message, Data):
                roster.translate(NAMES, message.results)
            elif isinstance(message, Greeting):
                with suppress(LinkError):
                    Roster("port", message, Panel.of(MODEL))

    return attempt


def try_map(rng):
    for point in read_map(Section.parse(mutate(MAP, rng), "map.toml"), MODEL).sensors.values():
        point.decode([rng.choice([0, 0x7FF0, 0x7FEF, 0xFFFF, rng.getrandbits(16)]) for _ in range(point.count)])


class Canned:
    """A port that answers a request with the given bytes."""

    def __init__(self, reply):
        self.reply, self.waiting = reply, b""

    def write(self, data):
        self.waiting = self.reply

    def read(self, seconds):
        data, self.waiting = self.waiting, b""
        return data


def try_modbus_reply(rng):
    function = rng.choice([1, 3, 3, 5, 0x83, rng.getrandbits(8)])
    body = mutate(bytes([1, function, rng.randrange(5)]) + rng.randbytes(rng.randrange(8)), rng)[:300]
    bus = Bus(115200, 0.0001)
    bus.port, bus.deadline = Canned(body + FramerRTU.compute_CRC(body).to_bytes(2, "big")), time.monotonic() + 1
    with suppress(NoAnswer):
        rng.choice(
            [lambda: bus.read(1, "holding", 0), lambda: bus.read(1, "coil", 0), lambda: bus.switch(1, 0, True)]
        )()


def main(seconds=60, seed=0):
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, resource.getrlimit(resource.RLIMIT_AS)[1]))
    for name, attempt in {
        "wire codec": codec_target(),
        "Modbus map": try_map,
        "Modbus replies": try_modbus_reply,
    }.items():
        fuzz(name, seconds, seed, attempt)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
