"""The TOML map that says where on a Modbus line each sensor, and the control, is found."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from edgesched.links.modbus.points import Point, Seat, read_address, read_control, read_sensor, read_unit
from edgesched.links.panel import sensor_of
from edgesched.model import Model
from edgesched.storage.files import read_bounded
from edgesched.storage.sections import Section

MOST_BYTES = 1 << 20
_PARITIES = {"none": "N", "even": "E", "odd": "O"}
_MOST_READ_BACK = 125  # registers in one request
_ONLY_SEAT = Seat()


@dataclass(frozen=True)
class Line:
    baud: int
    parity: str
    stop_bits: int
    timeout: float
    pause: float


@dataclass(frozen=True)
class RelayBoard:
    by_register: bool = False  # function 06, and not 05
    on: int = 1
    off: int = 0
    read_back: int = 1  # none, the relay alone, or this many from address 0


@dataclass(frozen=True)
class Coil:
    unit: int
    address: int
    board: RelayBoard = field(default=RelayBoard(), compare=False, repr=False)


@dataclass(frozen=True)
class ModbusMap:
    """For one asset."""

    source: str
    model: Model = field(repr=False)
    line: Line
    sensors: dict[str, Point]
    coils: dict[str, Coil]  # by the sensor that each powers
    settle: dict[str, float]  # seconds from power to the first request
    control: Point | None


def load_map(path: Path, model: Model) -> ModbusMap:
    return read_map(open_map(path), model)


def open_map(path: Path) -> Section:
    return Section.parse(read_bounded(path, MOST_BYTES), str(path))


def read_map(top: Section, model: Model, names: Collection[str] | None = None, seat: Seat = _ONLY_SEAT) -> ModbusMap:
    """For these sensors, or else all of the model's. Like a node, a map may have more. They are left alone."""
    top.allow("bus", "sensors", "control", "relays")
    sections, names = top.sections("sensors"), model.sensor_index if names is None else names
    for name in names:
        if name not in sections:
            has = ", ".join(list(sections)[:16]) or "none"
            top.fail("sensors", f"has no table for {name!r}, which {model.name} needs. It has: {has}.")
    used = {name: sections[name] for name in names}
    return ModbusMap(
        source=top.source,
        model=model,
        line=_read_line(top.section("bus")),
        sensors={name: read_sensor(section, sensor_of(model, name), seat) for name, section in used.items()},
        coils=_read_coils(used, _read_boards(top), model, seat),
        settle={name: section.number("settle", 0, high=60) for name, section in used.items()},
        control=read_control(top.section("control"), model, seat) if "control" in top else None,
    )


def _read_line(bus: Section) -> Line:
    bus.allow("baud", "parity", "stop_bits", "timeout", "pause")
    return Line(
        baud=bus.integer("baud", 9600, low=300, high=4_000_000),
        parity=_PARITIES[bus.choice("parity", _PARITIES, "none")],
        stop_bits=bus.integer("stop_bits", 1, low=1, high=2),
        timeout=bus.number("timeout", 0.25, low=0.005, high=10),
        pause=bus.number("pause", 0, high=10),
    )


def _read_boards(top: Section) -> dict[int, RelayBoard]:
    boards = {}
    for unit, section in top.sections("relays").items():
        if unit not in map(str, range(1, 256)):
            section.fail("", "must be named by the board's unit, from 1 to 255, as in [relays.9].")
        by_register = section.integer("function", 5, low=5, high=6) == 6
        section.allow("function", "read_back", *(("on", "off") if by_register else ()))
        on, off = section.integer("on", 1, high=0xFFFF), section.integer("off", 0, high=0xFFFF)
        if on == off:
            section.fail("on", "is the same as off. Give the two numbers that the board's manual names.")
        is_flag = isinstance(section.data.get("read_back"), bool)
        count = int(section.flag("read_back")) if is_flag else section.integer("read_back", 1, high=_MOST_READ_BACK)
        boards[int(unit)] = RelayBoard(by_register, on, off, count)
    return boards


def _read_coils(
    sections: dict[str, Section], boards: dict[int, RelayBoard], model: Model, seat: Seat
) -> dict[str, Coil]:
    coils = {}
    for name, section in sections.items():
        if any(key in section for key in ("coil", "coil_unit", "coil_stride", "settle")):
            unit = read_unit(section, "coil_unit" if "coil_unit" in section else "unit", seat)
            address, board = read_address(section, "coil", "coil_stride", seat), boards.get(unit, RelayBoard())
            if 1 < board.read_back <= address:
                section.fail("coil", f"is {address}, but relays.{unit} reads back only the first {board.read_back}.")
            coils[name] = Coil(unit, address, board)
    for group in model.schedule.exclusive:
        powered_by: dict[Coil, str] = {}
        for name in (model.sensors[index].name for index in group):
            if name in coils and (other := powered_by.setdefault(coils[name], name)) != name:
                sections[name].fail("coil", f"also powers {other}, but {model.name} never lets both be on.")
    return coils
