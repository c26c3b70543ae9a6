"""The config's serial ports: what each serves, and the link that it gets."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from edgesched.links.base import SiteLink
from edgesched.links.modbus.points import Seat
from edgesched.links.modbus_map import ModbusMap, open_map, read_map
from edgesched.links.panel import passive_names
from edgesched.links.port import check_name
from edgesched.links.serial.link import DEFAULT_BAUD, SerialLink
from edgesched.links.serial.nodes import NodeLink
from edgesched.links.tables import AssetTable, read_seconds
from edgesched.model import Model
from edgesched.storage.sections import Section

_NATIVE_KEYS, _MODBUS_KEYS = ("baud", "timeout", "device_id"), ("modbus", "unit", "bus_time")
PORT_KEYS = ("port", *_NATIVE_KEYS, *_MODBUS_KEYS)


@dataclass
class PortPlan:
    name: str
    settings: tuple[object, ...]  # on which all who use the port must agree
    served: dict[str, tuple[Model, Sequence[str]]] = field(default_factory=dict)  # by asset
    maps: dict[str, ModbusMap] = field(default_factory=dict)  # empty for a native node
    native: tuple[int, float | None, str | None] = (DEFAULT_BAUD, None, None)
    bus_time: float | None = None  # seconds a step

    def link(self, period: float, notify: Callable[[str], None]) -> SiteLink:
        if self.maps:
            from edgesched.links.modbus.link import ModbusLink  # an extra

            return ModbusLink(self.name, self.maps, period=period, notify=notify)
        baud, timeout, device_id = self.native
        make = partial(
            SerialLink, self.name, period=period, baud=baud, timeout=timeout, device_id=device_id, notify=notify
        )
        return NodeLink(self.served, make)


class Ports:
    """Tables that name one port share it."""

    def __init__(self, period: float) -> None:
        self._period = period
        self.plans: dict[str, PortPlan] = {}  # by the device behind the name
        self._maps: dict[Path, Section] = {}
        self._readers: dict[object, str] = {}  # the asset that reads each set of registers

    def map_of(self, table: AssetTable) -> Section:
        path = table.path("modbus")
        if path not in self._maps:
            self._maps[path] = open_map(path)
        return self._maps[path]

    def add(self, table: AssetTable, model: Model, sensors: Sequence[str]) -> PortPlan:
        section, is_modbus = table.section, "modbus" in table.section
        for key in _NATIVE_KEYS if is_modbus else _MODBUS_KEYS:
            if key in section:
                section.fail(key, "is for the native protocol. Edit the map." if is_modbus else "needs `modbus`.")
        name = table.text("port") if "://" in table.text("port") else str(table.path("port"))
        check_name(name)
        mapped = self._read_map(table, model, sensors) if is_modbus else None
        native = _read_native(table)
        settings = (mapped and mapped.line, native)
        plan = self.plans.setdefault(name if "://" in name else os.path.realpath(name), PortPlan(name, settings))
        if plan.settings != settings or table.asset in plan.served:
            section.fail(
                "port", f"is {name}, which another table uses too. To share it, assets must agree on its settings."
            )
        plan.served[table.asset], plan.native = (model, sensors), native
        if mapped:
            plan.maps[table.asset] = mapped
            self._check_distinct(table, plan, mapped)
        if "bus_time" in section:
            plan.bus_time = min(self._read_bus_time(section), plan.bus_time or float("inf"))
        return plan

    def _read_map(self, table: AssetTable, model: Model, sensors: Sequence[str]) -> ModbusMap:
        section, unit = table.section, None
        if passive := passive_names(model).intersection(sensors):
            section.fail(
                "modbus", f"would serve {min(passive)}, which is passive. A device must be asked: list it as `always`."
            )
        if "unit" in section:
            unit = table.each_own("unit").integer("unit", low=1, high=255)
            unit += 0 if isinstance(section.data["unit"], list) else table.place
            if unit > 255:
                section.fail("unit", f"counts up to {unit} for {table.asset}, but the last unit is 255.")
        return read_map(self.map_of(table), model, sensors, Seat(unit, table.place))

    def _check_distinct(self, table: AssetTable, plan: PortPlan, mapped: ModbusMap) -> None:
        places = frozenset((each.unit, each.table, each.register, each.mask) for each in mapped.sensors.values())
        other = self._readers.setdefault((plan.name, mapped.model.name, places), table.asset)
        if places and other != table.asset:
            table.section.fail(
                "modbus",
                f"gives {table.asset} the very registers of {other}. Give the first asset's `unit` here and leave "
                "`unit` out of the map, or give the map's sensors a `stride`.",
            )

    def _read_bus_time(self, section: Section) -> float:
        given = section.data["bus_time"]
        if not (isinstance(given, str) and given.endswith("%")):
            return read_seconds(section, "bus_time", 0, low=1e-4)
        digits = given[:-1].strip()
        if not (digits.replace(".", "", 1).isdecimal() and 0 < float(digits) <= 100 and self._period):
            section.fail("bus_time", f'is {given!r:.60}; give a share of the period, such as "20%", or seconds a step.')
        return float(digits) / 100 * self._period


def _read_native(table: AssetTable) -> tuple[int, float | None, str | None]:
    section = table.section
    return (
        section.integer("baud", DEFAULT_BAUD, low=1, high=10**8),
        read_seconds(section, "timeout", 0, low=1e-6) or None,
        table.text("device_id") if "device_id" in section else None,
    )
