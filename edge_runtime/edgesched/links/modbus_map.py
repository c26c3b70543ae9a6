"""The TOML map that says where on a Modbus line each sensor, and the control, is found."""

import math
import re
import struct
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from edgesched.arrays import Value
from edgesched.errors import unknown_name
from edgesched.model import Model
from edgesched.model.sensors import Categorical, Sensor
from edgesched.storage.files import read_bounded
from edgesched.storage.sections import Section

MOST_BYTES = 1 << 20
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
_PARITIES = {"none": "N", "even": "E", "odd": "O"}
_POINT_KEYS = ("unit", "register", "table", "type", "word_order", "values")
_LAST_ADDRESS = 0xFFFF


@dataclass(frozen=True)
class Point:
    """A value that a device holds, and how to turn it into a reading or a control."""

    unit: int
    table: str
    register: int
    format: str
    low_word_first: bool
    scale: Decimal  # decimal, so that 3 tenths is 0.3 and not 0.30000000000000004
    offset: Decimal
    values: dict[int, Value]  # names for raw numbers
    fault_values: tuple[float, ...]

    @property
    def count(self) -> int:
        return struct.calcsize(self.format) // 2

    def decode(self, words: Sequence[int]) -> Value | None:
        """None if the device says that it has no reading."""
        ordered = words[::-1] if self.low_word_first else words
        raw: float = struct.unpack(self.format, struct.pack(f">{len(words)}H", *ordered))[0]
        if not math.isfinite(raw) or raw in self.fault_values:
            return None
        if self.values:
            return self.values.get(int(raw)) if raw == int(raw) else None
        if self.scale == 1 and self.offset == 0:
            return raw
        scaled = float(Decimal(raw) * self.scale + self.offset)
        return scaled if math.isfinite(scaled) else None


@dataclass(frozen=True, order=True)
class Coil:
    unit: int
    address: int


@dataclass(frozen=True)
class ModbusMap:
    baud: int
    parity: str
    stop_bits: int
    timeout: float
    sensors: dict[str, Point]
    coils: dict[str, Coil]  # by the sensor that each powers
    control: Point | None


def load_map(path: Path, model: Model) -> ModbusMap:
    return parse_map(read_bounded(path, MOST_BYTES), str(path), model)


def parse_map(data: bytes, source: str, model: Model) -> ModbusMap:
    """Like a node, a map may have more sensors than the model. They are left alone."""
    top = Section.parse(data, source)
    top.allow("bus", "sensors", "control")
    bus, sections = top.section("bus"), top.sections("sensors")
    bus.allow("baud", "parity", "stop_bits", "timeout")
    for name in model.sensor_index:
        if name not in sections:
            has = ", ".join(list(sections)[:16]) or "none"
            top.fail("sensors", f"has no table for {name!r}, which {model.name} needs. It has: {has}.")
    return ModbusMap(
        baud=bus.integer("baud", 9600, low=300, high=4_000_000),
        parity=_PARITIES[bus.choice("parity", _PARITIES, "none")],
        stop_bits=bus.integer("stop_bits", 1, low=1, high=2),
        timeout=bus.number("timeout", 0.25, low=0.005, high=10),
        sensors={sensor.name: _read_sensor(sections[sensor.name], sensor) for sensor in model.sensors},
        coils=_read_coils(sections, model),
        control=_read_control(top.section("control"), model) if "control" in top else None,
    )


def _read_sensor(section: Section, sensor: Sensor) -> Point:
    section.allow(*_POINT_KEYS, "scale", "offset", "fault_values", "coil", "coil_unit")
    readings = sensor.response.readings if isinstance(sensor.response, Categorical) else ()
    if "values" not in section and any(isinstance(reading, str) for reading in readings):
        section.fail("values", f'is missing; name each number, such as values = {{ 0 = "{readings[0]}" }}.')
    if "values" in section and ("scale" in section or "offset" in section):
        section.fail("values", "names the register's own numbers; leave out scale and offset.")
    return _read_point(section, "reading", readings)


def _read_control(section: Section, model: Model) -> Point:
    section.allow(*_POINT_KEYS)
    if not section.section("values").data:
        section.fail("values", 'is missing; name the control for each number, such as values = { 0 = "idle" }.')
    return _read_point(section, "control", model.control_index)


def _read_point(section: Section, kind: str, names: Collection[Value]) -> Point:
    table = section.choice("table", _TABLES, "holding")
    if table in BIT_TABLES and "type" in section:
        section.fail("type", f"does not apply to the {table} table, which holds single bits; leave it out.")
    layout = _FORMATS[section.choice("type", _FORMATS, "uint16")]
    if section.number("scale", 1, low=-1e15) == 0:
        section.fail("scale", "is 0, which would make every reading the same.")
    return Point(
        unit=_read_unit(section, "unit"),
        table=table,
        register=section.integer("register", high=_LAST_ADDRESS + 1 - struct.calcsize(layout) // 2),
        format=layout,
        low_word_first=section.choice("word_order", ("big", "little"), "big") == "little",
        scale=Decimal(str(section.number("scale", 1, low=-1e15))),
        offset=Decimal(str(section.number("offset", 0, low=-1e15))),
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


def _read_unit(section: Section, key: str) -> int:
    """Unit 0 is a broadcast, which nothing answers. Many devices use the reserved numbers above 247."""
    return section.integer(key, low=1, high=255)


def _read_values(section: Section, kind: str, names: Collection[Value]) -> dict[int, Value]:
    values = {}
    for number in section:
        if not re.fullmatch(r"0|-?[1-9][0-9]{0,19}", number):
            section.fail("", f"has the key {number[:60]!r}; each key is a whole number that the register may hold.")
        values[int(number)] = value = section.get(number, str | int | float, f"a {kind}")
        if value not in names:
            section.fail(number, f": {unknown_name(kind, value, names)}")
    return values


def _read_coils(sections: dict[str, Section], model: Model) -> dict[str, Coil]:
    coils = {}
    for name in model.sensor_index:
        section = sections[name]
        if "coil" in section or "coil_unit" in section:
            unit = _read_unit(section, "coil_unit" if "coil_unit" in section else "unit")
            coils[name] = Coil(unit, section.integer("coil", high=_LAST_ADDRESS))
    for group in model.schedule.exclusive:
        powered_by: dict[Coil, str] = {}
        for name in (model.sensors[index].name for index in group):
            if name in coils and (other := powered_by.setdefault(coils[name], name)) != name:
                sections[name].fail("coil", f"also powers {other}, but {model.name} never lets both be on.")
    return coils
