"""Reading from the config where each sensor of each asset is found."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from edgesched.links.local.config import LocalConfig
from edgesched.links.local.link import LocalSensor
from edgesched.links.panel import Channel, passive_names, sensor_of
from edgesched.links.port_plans import PORT_KEYS, PortPlan, Ports
from edgesched.links.power import exclusions
from edgesched.links.tables import AssetTable
from edgesched.model import Model
from edgesched.storage.sections import Section

if TYPE_CHECKING:
    from edgesched.links.mqtt.config import MqttSensor

_KINDS = ("file", "command", "python", "mqtt")


class Wiring:
    def __init__(self, folder: Path, period: float) -> None:
        self._folder, self._local_config = folder, LocalConfig()
        self.ports = Ports(period)
        self.local: dict[Channel, LocalSensor] = {}
        self.mqtt: dict[Channel, MqttSensor] = {}
        self.on_ports: dict[Channel, PortPlan] = {}
        self.models: dict[str, Model] = {}
        self.spare: dict[str, bool] = {}  # the place of each [sensors.NAME] -> whether no model has that sensor

    def add(self, assets: Sequence[str], model: Model, top: Section) -> None:
        """A group of like assets, and its keys."""
        top.allow("sensors", "links", *PORT_KEYS)
        sensors = top.sections("sensors")
        for name, section in sensors.items():
            self.spare[section.place] = self.spare.get(section.place, True) and name not in model.sensor_index
        links = list(top.sections("links").values())
        for section in links:
            section.allow("sensors", *PORT_KEYS)
        for key in () if "port" in top else filter(top.__contains__, PORT_KEYS):
            top.fail(key, "needs a `port` beside it. A sensor or a link takes such settings in its own table.")
        if "port" in top:
            links.append(Section({key: top.data[key] for key in PORT_KEYS if key in top}, top.source, top.place))
        for place, asset in enumerate(assets):
            self.models[asset] = model
            for name in filter(sensors.__contains__, model.sensor_index):
                self._add_sensor(AssetTable(sensors[name], asset, place, len(assets), self._folder), model, name)
            tables = [AssetTable(section, asset, place, len(assets), self._folder) for section in links]
            self._add_ports(top, tables, model, [name for name in model.sensor_index if name not in sensors])
            self._check_exclusions(top, asset, model)

    def _add_sensor(self, table: AssetTable, model: Model, name: str) -> None:
        section, channel, is_passive = table.section, (table.asset, name), name in passive_names(model)
        kinds = [kind for kind in _KINDS if kind in section]
        if len(kinds) != 1:
            has = ", ".join(kinds or section) or "no keys"
            section.fail("", f"needs exactly one of file, command, python and mqtt. It has {has}.")
        if kinds == ["mqtt"]:
            from edgesched.links.mqtt.config import read_mqtt_sensor  # an extra

            self.mqtt[channel] = read_mqtt_sensor(table, sensor_of(model, name), is_passive=is_passive)
        else:
            self.local[channel] = self._local_config.read(
                table, kinds[0], sensor_of(model, name), is_passive=is_passive
            )

    def _add_ports(self, top: Section, tables: list[AssetTable], model: Model, left: list[str]) -> None:
        """A link serves the sensors that it lists. Else a Modbus line serves those of its map, and a node the rest."""
        for table in sorted(tables, key=lambda each: ("sensors" not in each.section, "modbus" not in each.section)):
            section = table.section
            if "sensors" in section:
                found = section.find_all("sensors", section.data["sensors"], "sensor", model.sensor_index)
                names = [model.sensors[index].name for index in found]
                if taken := [name for name in names if name not in left]:
                    section.fail("sensors", f"names {taken[0]}, which another table serves too. Keep one of them.")
            elif "modbus" in section and len(tables) > 1:
                names = [name for name in left if name in self.ports.map_of(table).section("sensors")]
            else:
                names = left
            if not names and "modbus" not in section and (len(tables) > 1 or not model.controls):
                remedy = "List each link's own with `sensors = [...]`" if len(tables) > 1 else "Remove it"
                section.fail("port", f"has no sensor left to serve. {remedy}.")
            plan = self.ports.add(table, model, names)
            self.on_ports |= {(table.asset, name): plan for name in names}
            left = [name for name in left if name not in names]
        if left:
            has = ", ".join(list(top.section("sensors"))[:16]) or "none"
            top.fail(
                "sensors", f"has no table for {left[0]!r}, which {model.name} needs and no port serves. It has: {has}."
            )

    def _check_exclusions(self, top: Section, asset: str, model: Model) -> None:
        """Links work side by side, and one may be down with its sensors on, so only one link can keep an exclusion."""
        for group in exclusions(asset, model):
            switched = {id(by): channel[1] for channel in group if (by := self._switched_by(channel))}
            if len(switched) > 1:
                first, second, *_ = switched.values()
                top.fail("", f": {first} and {second} may never be on together, so one link must switch them both.")

    def _switched_by(self, channel: Channel) -> PortPlan | Literal["local"] | None:
        if channel in self.local:
            return "local" if self.local[channel].switch else None
        plan = self.on_ports.get(channel)
        return plan if plan and (not plan.maps or channel[1] in plan.maps[channel[0]].coils) else None
