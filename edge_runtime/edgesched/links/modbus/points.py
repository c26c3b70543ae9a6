"""A value that a Modbus device holds: where it is, and how its registers become a reading."""

import math
import re
import struct
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from edgesched.arrays import Value
from edgesched.errors import unknown_name
from edgesched.links.decoding import read_scaling, rescale
from edgesched.model import Model
from edgesched.model.responses import Categorical
from edgesched.model.sensors import Sensor
from edgesched.storage.sections import Section

LAST_ADDRESS = 0xFFFF
BIT_TABLES = ("coil", "discrete")
_TABLES = ("holding", "input", *BIT_TABLES)
_FORMATS = {
    "uint16": ">H",
    "int16": ">h",
    "uint32": ">I",
    "int32": ">i",
    "uint64": ">Q",
    "int64": ">q",
    "float32": ">f",
    "float64": ">d",
}
_POINT_KEYS = ("unit", "register", "stride", "table", "type", "word_order", "byte_order", "mask", "values")


class Seat(NamedTuple):
    """Where one of several like assets sits on the line."""

    unit: int | None = None  # for tables that give none
    place: int = 0  # among the assets that share the map


@dataclass(frozen=True)
class Point:
    """A value that a device holds, and how to turn it into a reading or a control."""

    unit: int
    table: str
    register: int
    format: str
    low_word_first: bool
    low_byte_first: bool
    mask: int  # 0 is none
    scale: Decimal
    offset: Decimal
    values: dict[int, Value]  # names for raw numbers
    fault_values: tuple[float, ...]

    @property
    def count(self) -> int:
        return struct.calcsize(self.format) // 2

    def decode(self, words: Sequence[int]) -> Value | None:
        """None if the device says that it has no reading."""
        ordered = words[::-1] if self.low_word_first else words
        packed = struct.pack(f"{'<' if self.low_byte_first else '>'}{len(words)}H", *ordered)
        raw: float = struct.unpack(self.format, packed)[0]
        if not math.isfinite(raw) or raw in self.fault_values:
            return None
        if self.mask:
            raw = (int(raw) & self.mask) // (self.mask & -self.mask)
        elif self.format == _FORMATS["float32"]:
            raw = float(str(np.float32(raw)))  # the device means 0.7, and 0.699999988 would fall below an edge at 0.7
        if self.values:
            return self.values.get(int(raw)) if raw == int(raw) else None
        return rescale(raw, self.scale, self.offset)


def read_sensor(section: Section, sensor: Sensor, seat: Seat) -> Point:
    section.allow(*_POINT_KEYS, "scale", "offset", "fault_values", "coil", "coil_unit", "coil_stride", "settle")
    readings = sensor.response.readings if isinstance(sensor.response, Categorical) else ()
    if "values" not in section and any(isinstance(reading, str) for reading in readings):
        section.fail("values", f'is missing; name each number, such as values = {{ 0 = "{readings[0]}" }}.')
    if "values" in section and ("scale" in section or "offset" in section):
        section.fail("values", "names the register's own numbers; leave out scale and offset.")
    return _read_point(section, "reading", readings, seat)


def read_control(section: Section, model: Model, seat: Seat) -> Point:
    section.allow(*_POINT_KEYS)
    if not section.section("values").data:
        section.fail("values", 'is missing; name the control for each number, such as values = { 0 = "idle" }.')
    return _read_point(section, "control", model.control_index, seat)


def _read_point(section: Section, kind: str, names: Collection[Value], seat: Seat) -> Point:
    table = section.choice("table", _TABLES, "holding")
    if table in BIT_TABLES and "type" in section:
        section.fail("type", f"does not apply to the {table} table, which holds single bits; leave it out.")
    layout = _FORMATS[section.choice("type", _FORMATS, "uint16")]
    if "mask" in section and section.text("type", "").startswith("float"):
        section.fail("mask", "picks bits of a whole number, and not of a float. Leave out one of mask and type.")
    scale, offset = read_scaling(section)
    return Point(
        unit=read_unit(section, "unit", seat),
        table=table,
        register=read_address(section, "register", "stride", seat, struct.calcsize(layout) // 2),
        format=layout,
        low_word_first=section.choice("word_order", ("big", "little"), "big") == "little",
        low_byte_first=section.choice("byte_order", ("big", "little"), "big") == "little",
        mask=section.integer("mask", low=1, high=256 ** struct.calcsize(layout) - 1) if "mask" in section else 0,
        scale=scale,
        offset=offset,
        values=_read_values(section.section("values"), kind, names),
        fault_values=_read_fault_values(section, layout) if "fault_values" in section else (),
    )


def _read_fault_values(section: Section, layout: str) -> tuple[float, ...]:
    """Each as the register would hold it. One that could never match would let a device's fault pass as a reading."""
    section.numbers("fault_values")
    values = []
    for number in section.items("fault_values"):
        try:
            held = struct.pack(layout, int(number) if number == int(number) else number)
        except (struct.error, OverflowError):
            section.fail(
                "fault_values",
                f"holds {number}, which does not fit the type {section.text('type', 'uint16')}. "
                "Give the number before scaling, and with its sign: 0xFFFF as an int16 is -1.",
            )
        values.append(struct.unpack(layout, held)[0])
    return tuple(values)


def read_address(section: Section, key: str, stride_key: str, seat: Seat, count: int = 1) -> int:
    last = LAST_ADDRESS + 1 - count
    address = section.integer(key, high=last) + seat.place * section.integer(stride_key, 0, high=LAST_ADDRESS)
    if address > last:
        section.fail(stride_key, f"takes asset number {seat.place + 1} to address {address}, past the last, {last}.")
    return address


def read_unit(section: Section, key: str, seat: Seat) -> int:
    """Unit 0 is a broadcast, which nothing answers. Many devices use the reserved numbers above 247."""
    if key not in section and seat.unit is None:
        section.fail(key, "is missing; give the device's address here, or `unit` beside `modbus` in the config.")
    return section.integer(key, seat.unit or 0, low=1, high=255)


def _read_values(section: Section, kind: str, names: Collection[Value]) -> dict[int, Value]:
    values = {}
    for number in section:
        if not re.fullmatch(r"0|-?[1-9][0-9]{0,19}", number):
            section.fail("", f"has the key {number[:60]!r}; each key is a whole number that the register may hold.")
        values[int(number)] = value = section.get(number, str | int | float, f"a {kind}")
        if value not in names:
            section.fail(number, f": {unknown_name(kind, value, names)}")
    return values
