"""Making the links that the settings ask for."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, cast

from edgesched.errors import InputError
from edgesched.gateway.groups import GroupSettings
from edgesched.gateway.linking.bus_time import BusTime
from edgesched.gateway.linking.detours import Detours
from edgesched.gateway.problems import Notify
from edgesched.gateway.settings import Settings
from edgesched.links.base import Reply, SiteLink, Wanted
from edgesched.links.local.link import LocalLink
from edgesched.links.panel import Channel, passive_names
from edgesched.links.several import SeveralLinks
from edgesched.links.wiring import Wiring
from edgesched.model import Model
from edgesched.site import Site

if TYPE_CHECKING:
    from edgesched.gateway.sleep.sleepers import Sleepers
    from edgesched.links.modbus.link import ModbusLink
    from edgesched.links.mqtt.link import MqttLink


class Links:
    """All of a gateway's links, as one. Nothing is opened until `open`."""

    def __init__(self, settings: Settings, wiring: Wiring, period: float, notify: Notify) -> None:
        self.wiring, self._notify = wiring, notify
        ports = {id(plan): plan.link(period, notify) for plan in wiring.ports.plans.values()}
        self.routes: dict[Channel, SiteLink] = {channel: ports[id(plan)] for channel, plan in wiring.on_ports.items()}
        self.parts = list(ports.values())
        if wiring.local:
            self._add(LocalLink(wiring.local, wiring.models, period=period, notify=notify), wiring.local)
        self.mqtt = _mqtt_link(settings, wiring, period, notify) if wiring.mqtt else None
        if self.mqtt:
            self._add(self.mqtt, wiring.mqtt)
        self.link = self.parts[0] if len(self.parts) == 1 else SeveralLinks(self.routes, self.parts, period, notify)
        self.source = self.link.source
        self._sleepers = _sleepers(self.mqtt, period) if self.mqtt else None
        timed = (plan for plan in wiring.ports.plans.values() if plan.bus_time)
        self._lines = {cast("ModbusLink", ports[id(plan)]): plan.bus_time or 0.0 for plan in timed}
        self._detours: Detours | None = None
        self._bus_time: BusTime | None = None
        self._has_own_budget = settings.budget is not None

    def _add(self, link: SiteLink, channels: Mapping[Channel, object]) -> None:
        self.parts.append(link)
        self.routes |= dict.fromkeys(channels, link)

    def open(self) -> Mapping[str, str]:
        return self.link.open()

    def follow(self, site: Site, until_next_step: Callable[[], float]) -> None:
        """Call this before the first step, and for each new site. `until_next_step` gives seconds."""
        for (asset, name), sensor in self.wiring.mqtt.items():
            if sensor.ask is None and name not in passive_names(self.wiring.models[asset]):
                site.withhold(asset, [name])
        self._detours = Detours(site, self.routes)
        if self._lines:
            self._bus_time = BusTime(site, self._lines, self._notify, has_own_budget=self._has_own_budget)
        if self._sleepers:
            self._sleepers.follow(site, until_next_step)

    def exchange(self, step: int, wanted: Wanted) -> Mapping[str, Reply]:
        replies = self.link.exchange(step, wanted)
        if self._sleepers:
            replies = self._sleepers.settle(wanted, replies)
        if self._detours:
            self._detours.note(step, wanted, replies)
        if self._bus_time:
            self._bus_time.count_step()
        return replies

    def idle(self) -> None:
        """Call this a few times a second between steps."""
        if self._sleepers:
            self._sleepers.idle()

    def close(self) -> None:
        self.link.close()


def connect(settings: Settings, models: Sequence[tuple[GroupSettings, Model]], period: float, notify: Notify) -> Links:
    wiring = Wiring(settings.folder, period)
    for group, model in models:
        if not group.wiring.data and not group.wiring.place:
            raise InputError("Give a port, or to simulate pass link=edgesched_sim.in_process.SimulatedLink.")
        wiring.add(group.assets, model, group.wiring)
    if spare := [place for place, is_spare in wiring.spare.items() if is_spare]:
        notify(f"No model has a sensor for {', '.join(spare[:8])}, so it is left alone.")
    return Links(settings, wiring, period, notify)


def _sleepers(link: "MqttLink", period: float) -> "Sleepers | None":
    from edgesched.gateway.sleep.sleepers import Sleepers

    return Sleepers(link, period) if any(sensor.wake for sensor in link.sensors.values()) else None


def _mqtt_link(settings: Settings, wiring: Wiring, period: float, notify: Notify) -> "MqttLink":
    from edgesched.links.mqtt.broker import Broker, check_topic  # an extra
    from edgesched.links.mqtt.link import MqttLink

    mqtt = settings.mqtt
    if mqtt is None:
        raise InputError(
            f"{settings.config or 'settings'}: sensors.{next(iter(wiring.mqtt))[1]} is read over MQTT, but no "
            'broker is named. Add a table [mqtt] with its url, such as "mqtt://localhost".'
        )
    broker = Broker(mqtt, check_topic("client_id", f"{mqtt.client_id or mqtt.root}/sensors"), os.environ)
    return MqttLink(wiring.mqtt, broker, period=period, notify=notify)
