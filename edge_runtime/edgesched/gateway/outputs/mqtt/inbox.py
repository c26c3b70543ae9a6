"""What comes from MQTT: controls and the budget."""

from collections.abc import Container, Iterable, Mapping
from functools import partial

from paho.mqtt.client import MQTTMessage

from edgesched.gateway.outputs.mqtt.topics import level
from edgesched.gateway.problems import Notify
from edgesched.gateway.requests import Requests
from edgesched.links.mqtt.broker import Broker, check_topic
from edgesched.links.mqtt.settings import MqttSettings


def _text(message: MQTTMessage) -> str:
    return message.payload[:1000].decode(errors="replace").strip()


class Inbox:
    """Messages arrive on paho's thread, and only replace an item or an attribute."""

    def __init__(self, broker: Broker, settings: MqttSettings, assets: Iterable[str], requests: Requests) -> None:
        self._broker, self._holds, self._requests = broker, settings.control_holds, requests
        self._controls: dict[str, tuple[int, str]] = {}  # by asset, with the connection that it came by
        self._has_warned = False
        if settings.control_topic is not None:
            topic = check_topic("control_topic", settings.control_topic)
            for asset in assets:
                broker.subscribe(f"{topic}/{level(asset)}" if asset else topic, partial(self._receive_control, asset))
        if settings.budget_topic is not None:
            broker.subscribe(check_topic("budget_topic", settings.budget_topic), self._receive_budget)

    def take_controls(self, known: Mapping[str, Container[str]], notify: Notify) -> dict[str, str]:
        """For the coming step, by asset. `known` holds the controls of each asset's model."""
        controls, broker = {}, self._broker
        for asset in list(self._controls):
            connection, name = self._controls[asset] if self._holds else self._controls.pop(asset)
            if self._holds and not (broker.is_connected and connection == broker.connections):
                continue  # it may have changed unheard
            if name in known[asset]:
                controls[asset] = name
            elif name and not self._has_warned:
                self._has_warned = True
                notify(f"MQTT gave the control {name!r}, which the model does not have. Such messages are ignored.")
        return controls

    def _receive_control(self, asset: str, message: MQTTMessage) -> None:
        if self._holds or not message.retain:  # a retained event is an old one
            self._controls[asset] = self._broker.connections, _text(message)

    def _receive_budget(self, message: MQTTMessage) -> None:
        self._requests.budget = _text(message) or None
