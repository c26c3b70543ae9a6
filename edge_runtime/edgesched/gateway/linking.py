"""Making the links that the settings ask for."""

import os
import socket
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from edgesched.errors import InputError
from edgesched.gateway.groups import Group
from edgesched.gateway.problems import Notify
from edgesched.gateway.settings import Settings
from edgesched.links.base import Reply, SiteLink, Wanted
from edgesched.links.local.link import LocalLink
from edgesched.links.panel import Channel
from edgesched.links.several import SeveralLinks
from edgesched.links.wiring import Wiring
from edgesched.model import Model

if TYPE_CHECKING:
    from edgesched.links.mqtt.link import MqttLink


class Links:
    """All of a gateway's links, as one. Nothing is opened until `open`."""

    def __init__(self, settings: Settings, wiring: Wiring, period: float, notify: Notify) -> None:
        self.wiring, self._period, self._notify = wiring, period, notify
        ports = {id(plan): plan.link(period, notify) for plan in wiring.ports.plans.values()}
        self.routes: dict[Channel, SiteLink] = {channel: ports[id(plan)] for channel, plan in wiring.on_ports.items()}
        self.parts = list(ports.values())
        if wiring.local:
            self._add(LocalLink(wiring.local, wiring.models, period=period, notify=notify), wiring.local)
        self.mqtt = _mqtt_link(settings, wiring, period, notify) if wiring.mqtt else None
        if self.mqtt:
            self._add(self.mqtt, wiring.mqtt)
        self._link = self.parts[0] if len(self.parts) == 1 else SeveralLinks(self.routes, self.parts, period, notify)
        self.source = self._link.source

    def _add(self, link: SiteLink, channels: Mapping[Channel, object]) -> None:
        self.parts.append(link)
        self.routes |= dict.fromkeys(channels, link)

    def open(self) -> Mapping[str, str]:
        return self._link.open()

    def follow(self, site: Any, next_step_at: Callable[[], float]) -> None:
        """Call this once the site is made or restored. `next_step_at` is on the monotonic clock."""

    def exchange(self, step: int, wanted: Wanted) -> Mapping[str, Reply]:
        return self._link.exchange(step, wanted)

    def idle(self) -> None:
        """Call this a few times a second between steps."""

    def close(self) -> None:
        self._link.close()


def connect(settings: Settings, models: Sequence[tuple[Group, Model]], period: float, notify: Notify) -> Links:
    wiring = Wiring(settings.folder, period)
    for group, model in models:
        if not group.wiring.data and not group.wiring.place:
            raise InputError("Give a port, or to simulate pass link=edgesched_sim.in_process.SimulatedLink.")
        wiring.add(group.assets, model, group.wiring)
    if spare := [place for place, is_spare in wiring.spare.items() if is_spare]:
        notify(f"No model has a sensor for {', '.join(spare[:8])}, so it is left alone.")
    return Links(settings, wiring, period, notify)


def _mqtt_link(settings: Settings, wiring: Wiring, period: float, notify: Notify) -> "MqttLink":
    from edgesched.links.broker import Broker, check_topic  # an extra
    from edgesched.links.mqtt.link import MqttLink

    mqtt = settings.mqtt
    if mqtt is None:
        raise InputError(
            f"{settings.config or 'settings'}: sensors.{next(iter(wiring.mqtt))[1]} is read over MQTT, but no "
            'broker is named. Add a table [mqtt] with its url, such as "mqtt://localhost".'
        )
    name = mqtt.client_id or (mqtt.topic or f"edgesched/{socket.gethostname()}").rstrip("/")
    broker = Broker(mqtt, check_topic("client_id", f"{name}/sensors"), os.environ)
    return MqttLink(wiring.mqtt, broker, period=period, notify=notify)
