"""The connection to an MQTT broker, on paho's thread: reconnecting, subscribing, and noticing what it refuses."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion

from edgesched.errors import InputError
from edgesched.links.mqtt.broker_access import find_access
from edgesched.links.mqtt.settings import MqttSettings
from edgesched.storage.worker import Worker

_KEEPALIVE_SECONDS = 30
_RETRY_SECONDS = (1, 30)  # the wait doubles
_WINDOW = 100  # unacknowledged messages; paho keeps these across a reconnect, and nothing more
_LONGEST_TEXT = 1000  # far below the protocol's 65,535 bytes, which paho checks late or not at all
_TOPICS_A_REQUEST = 8  # some hosted brokers take no more
_BRIEF_SECONDS = 5.0  # a connection that a rival with our id ends lasts about as long as its first wait
_PUSHED_OFF = "it keeps closing the connection, as it does when two gateways have one `topic`. Give each its own"
_VERSION_5, _VERSION_3 = MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311

TOPIC_RULE = f"must be 1 to {_LONGEST_TEXT} printable characters, without the wildcards + and #."


def is_topic(topic: str) -> bool:
    return "+" not in topic and "#" not in topic and topic.isprintable() and 0 < len(topic) <= _LONGEST_TEXT


def check_topic(key: str, topic: str) -> str:
    if not is_topic(topic):
        raise InputError(f"mqtt.{key} {TOPIC_RULE}")
    return topic


class _LastingClient(Client):
    """paho lets some errors end its thread, after which it would never reconnect.

    Among them are a failure to connect again with an older protocol, and before version 2.2 any malformed packet.
    """

    on_crash: Callable[[Exception], None]
    is_closing = False

    def loop_forever(self, timeout: float = 1.0, retry_first_connection: bool = False) -> MQTTErrorCode:
        while not self.is_closing:
            try:
                return super().loop_forever(timeout, retry_first_connection)
            except Exception as error:
                self.on_crash(error)
                self.connect_async(self.host, self.port, self.keepalive)  # this drops the old connection
                time.sleep(_RETRY_SECONDS[0])
        return MQTTErrorCode.MQTT_ERR_NO_CONN

    def speak(self, version: MQTTProtocolVersion) -> None:
        """From the next connection on. paho steps down from 3.1.1 to 3.1 in just this way, but never from 5."""
        self._protocol, self._clean_session = version, True


class Broker:
    """No method waits for the network, except `close`, and that not for long.

    It speaks MQTT 5 where it can, as only that version tells of a publish that the access rules discard.
    """

    def __init__(self, settings: MqttSettings, client_id: str, environment: Mapping[str, str]) -> None:
        self._access = access = find_access(settings, environment)
        self.name = f"{access.host}:{access.port}"
        self.connections = 0  # so far
        self.is_connected = False
        self.trouble: str | None = None
        self.refused_subscriptions: set[str] = set()
        self.refused_publishes: dict[str, str] = {}  # topic -> why its last message was discarded
        self._sent = self._acknowledged = self._sent_before_connecting = 0  # each is written by one thread only
        self._unacknowledged: deque[str] = deque()  # topics; a broker must acknowledge in order
        self._publishing = threading.Lock()
        self._window = _WINDOW
        self._receivers: dict[str, list[Callable[[MQTTMessage], None]]] = {}
        self._subscribing: dict[int | None, list[str]] = {}  # by the request's id
        self._was_answered = False  # on this connection
        self._is_stepping_down = False  # the broker asked for an older version, which is no trouble
        self._hang_ups = 0  # in a row, with no answer
        self._connected_at, self._brief_connections = 0.0, 0  # in a row

        self._client = client = _LastingClient(CallbackAPIVersion.VERSION2, client_id, protocol=_VERSION_5)
        if access.tls:
            client.tls_set_context(access.tls)
        if access.username:
            client.username_pw_set(access.username, access.password)  # type: ignore[arg-type]  # paho takes bytes too
        client.max_inflight_messages_set(0)
        client.reconnect_delay_set(*_RETRY_SECONDS)
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_disconnect, client.on_publish = self._on_disconnect, self._on_publish
        client.on_subscribe, client.on_crash = self._on_subscribe, self._on_crash
        client.on_message = self._on_message

    def subscribe(self, topic: str, receive: Callable[[MQTTMessage], None]) -> None:
        """Before `start`, for any number of topics. `receive` is called on paho's thread."""
        self._receivers.setdefault(topic, []).append(receive)

    def start(self, will_topic: str | None = None, will: str = "") -> None:
        if will_topic is not None:
            self._client.will_set(will_topic, will, qos=1, retain=True)
        self._client.is_closing = False
        self._client.connect_async(self._access.host, self._access.port, _KEEPALIVE_SECONDS)
        self._client.loop_start()

    @property
    def is_subscribed(self) -> bool:
        """Connected, and every subscription has been granted or refused."""
        return self.is_connected and not self._subscribing

    @property
    def refused_subscription(self) -> str | None:
        return min(self.refused_subscriptions.copy(), default=None)

    @property
    def refused_publish(self) -> str | None:
        """A topic whose last message the broker discarded."""
        return min(self.refused_publishes.copy(), default=None)

    @property
    def has_room(self) -> bool:
        """paho resends only after `on_connect`. Those go first, or an old retained alarm could replace a newer one."""
        return (
            self.is_connected
            and self._acknowledged >= self._sent_before_connecting
            and self._sent - self._acknowledged < self._window
        )

    @property
    def is_drained(self) -> bool:
        return self._sent == self._acknowledged

    def publish(self, topic: str, payload: bytes, *, retain: bool) -> None:
        with self._publishing:
            self._sent += 1
            self._unacknowledged.append(topic)
            self._client.publish(topic, payload, qos=1, retain=retain)

    def close(self) -> None:
        self._client.is_closing = True
        self._client.disconnect()
        # paho's own wait for its thread has no limit, and that thread may be stuck in a name lookup.
        stopper = Worker("mqtt-stop")
        stopper.submit(self._client.loop_stop)
        stopper.close(timeout=0.5)

    def _on_connect(self, client: Client, _data: object, _flags: object, reason: Any, properties: object) -> None:
        self._was_answered, self._hang_ups, self._is_stepping_down = True, 0, False
        if reason == "Unsupported protocol version" and client.protocol == _VERSION_5:
            self._client.speak(_VERSION_3)
            self._is_stepping_down = True
        elif reason.is_failure:
            self.trouble = f"it refused the connection: {reason}"
        else:
            self._subscribe_all()
            self._window = min(getattr(properties, "ReceiveMaximum", _WINDOW), _WINDOW)
            self.connections, self._connected_at = self.connections + 1, time.monotonic()
            self._sent_before_connecting = self._sent
            self.is_connected, self.trouble = True, None

    def _subscribe_all(self) -> None:
        topics, self._subscribing = list(self._receivers), {}
        for start in range(0, len(topics), _TOPICS_A_REQUEST):
            some = topics[start : start + _TOPICS_A_REQUEST]
            self._subscribing[self._client.subscribe([(topic, 1) for topic in some])[1]] = some

    def _on_connect_fail(self, *_: object) -> None:
        error = sys.exception()  # paho calls this from its `except` clause, and passes no reason
        self.trouble = str(getattr(error, "strerror", None) or error or "it cannot be reached").rstrip(".")

    def _on_disconnect(self, *_: object) -> None:
        is_brief = self.is_connected and time.monotonic() - self._connected_at < _BRIEF_SECONDS
        self._brief_connections = (self._brief_connections + 1) * is_brief
        closed = _PUSHED_OFF if self._brief_connections > 1 else "the connection was closed"
        self._dropped(self.trouble or (None if self._is_stepping_down else closed))

    def _on_crash(self, error: Exception) -> None:
        self._dropped(f"the client failed with {error!r:.100}")

    def _dropped(self, trouble: str | None) -> None:
        """Some old brokers hang up on MQTT 5 without a word, so every other such try is made with 3.1.1."""
        if not self._was_answered:
            self._hang_ups, self._is_stepping_down = self._hang_ups + 1, False
            self._client.speak(_VERSION_3 if self._hang_ups % 2 else _VERSION_5)
        self.is_connected, self._was_answered, self.trouble = False, False, trouble

    def _on_subscribe(self, _client: Client, _data: object, request: int, reasons: list[Any], _more: object) -> None:
        for topic, reason in zip(self._subscribing.get(request, ()), reasons, strict=False):
            (self.refused_subscriptions.add if reason.is_failure else self.refused_subscriptions.discard)(topic)
        self._subscribing.pop(request, None)

    def _on_message(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        for receive in self._receivers.get(message.topic, ()):
            receive(message)

    def _on_publish(self, _client: Client, _data: object, _id: int, reason: Any, _properties: object) -> None:
        topic = self._unacknowledged.popleft()
        if reason.is_failure:
            self.refused_publishes[topic] = str(reason)
        else:
            self.refused_publishes.pop(topic, None)
        self._acknowledged += 1
