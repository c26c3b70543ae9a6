"""A Modbus line of many units with the quirks of real ones, written from the standard and not with pymodbus."""

import struct
import time
from contextlib import closing, contextmanager

from edgesched_sim.terminal import Terminal
from link_rigs import repeating


def with_crc(data):
    crc = 0xFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0xA001 if crc & 1 else 0)
    return data + struct.pack("<H", crc)


class Line:
    """`units` has each one's registers and coils, in one dict by address. `quirk` may change or drop any answer."""

    def __init__(self, path, units, quirk=lambda request, answer: answer):
        self._path, self.units, self._quirk = path, units, quirk
        self.requests, self.times = [], []  # (unit, function, address, count or value), and when each came

    def _answer(self, unit, function, address, number):
        cells = self.units[unit]
        if function in (5, 6):
            cells[address] = int(number > 0) if function == 5 else number
            return struct.pack(">BBHH", unit, function, address, number)
        words = [cells.get(address + offset, 0) for offset in range(number)]
        if function == 1:
            data = sum(bit << place for place, bit in enumerate(words)).to_bytes((number + 7) // 8, "little")
        else:
            data = struct.pack(f">{number}H", *words)
        return bytes([unit, function, len(data)]) + data

    def _serve(self, terminal):
        frame = terminal.read(0.02)[-8:]
        if len(frame) == 8 and frame == with_crc(frame[:6]):
            request = struct.unpack(">BBHH", frame[:6])
            self.requests.append(request)
            self.times.append(time.monotonic())
            if request[0] in self.units and (answer := self._quirk(request, self._answer(*request))):
                terminal.write(with_crc(answer))

    @contextmanager
    def serving(self):
        with closing(Terminal(self._path)) as terminal, repeating(lambda: self._serve(terminal)):
            yield self
