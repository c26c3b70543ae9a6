"""The connection to an MQTT broker, on paho's thread: address, TLS, credentials and reconnecting."""

import ssl
import sys
import time
from collections.abc import Callable, Mapping
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode

from edgesched.errors import InputError
from edgesched.gateway.settings import MqttSettings
from edgesched.storage.files import read_bounded
from edgesched.storage.worker import Worker

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE_SECONDS = 30
_RETRY_SECONDS = (1, 30)  # the wait doubles
_WINDOW = 100  # unacknowledged messages; paho keeps these across a reconnect, and nothing more
_LONGEST_TEXT = 1000  # far below the protocol's 65,535 bytes, which paho checks late or not at all


def _address(url: str) -> tuple[str, int, bool]:
    """Host, port, and whether to use TLS. The URL is never echoed, in case it holds a password."""
    if "@" in url:
        raise InputError("mqtt.url must not hold credentials. Use mqtt.username and mqtt.password_file.")
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode()
        if parts.scheme in _PORTS and host and parts.port != 0 and not parts.path.strip("/"):
            return host, parts.port or _PORTS[parts.scheme], parts.scheme == "mqtts"
    except ValueError:
        pass
    raise InputError("mqtt.url must be mqtts://HOST[:PORT], or mqtt://HOST[:PORT] for no TLS.")


def _is_this_machine(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _tls_context(settings: MqttSettings) -> ssl.SSLContext:
    """It checks the broker's certificate and name, and nothing turns that off."""
    culprit = f"mqtt.ca_file ({settings.ca_file})"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        culprit = f"mqtt.cert_file ({settings.cert_file}) or its key"
        if settings.cert_file or settings.key_file:
            context.load_cert_chain(settings.cert_file or "", settings.key_file, password="")  # never prompt
    except OSError as error:
        raise InputError(f"Cannot load {culprit}: {error.strerror}. Give an unencrypted PEM file.") from None
    return context


def _credentials(settings: MqttSettings, environment: Mapping[str, str]) -> tuple[str | None, bytes | None]:
    username = settings.username or environment.get("EDGESCHED_MQTT_USERNAME") or None
    if settings.password_file:
        password = read_bounded(Path(settings.password_file), 1 << 20).rstrip(b"\r\n")
    else:
        password = environment.get("EDGESCHED_MQTT_PASSWORD", "").encode(errors="surrogateescape")
    if password and not username:
        raise InputError("An MQTT password needs a user. Set mqtt.username or EDGESCHED_MQTT_USERNAME.")
    if len(password) > 65_535:
        raise InputError("The MQTT password is longer than the protocol's 65,535 bytes. Is it the right file?")
    return username, password or None


def check_topic(key: str, topic: str) -> str:
    if "+" in topic or "#" in topic or not topic.isprintable() or not 0 < len(topic) <= _LONGEST_TEXT:
        raise InputError(
            f"mqtt.{key} must be 1 to {_LONGEST_TEXT} printable characters, without the wildcards + and #."
        )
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


class Broker:
    """No method waits for the network, except `close`, and that not for long."""

    def __init__(self, settings: MqttSettings, client_id: str, environment: Mapping[str, str]) -> None:
        self._host, self._port, uses_tls = _address(settings.url)
        username, password = _credentials(settings, environment)
        if not uses_tls and (settings.ca_file or settings.cert_file or settings.key_file):
            raise InputError("mqtt has certificate files, but mqtt.url has no TLS. Start it with mqtts://.")
        if not uses_tls and password and not _is_this_machine(self._host):
            raise InputError("The MQTT password would cross the network in clear. Start mqtt.url with mqtts://.")
        self.name = f"{self._host}:{self._port}"
        self.connections = 0  # so far
        self.is_connected = False
        self.trouble: str | None = None
        self.refused_subscription: str | None = None
        self._sent = self._acknowledged = self._sent_before_connecting = 0  # each is written by one thread only
        self._subscription: str | None = None

        self._client = client = _LastingClient(CallbackAPIVersion.VERSION2, client_id)
        if uses_tls:
            client.tls_set_context(_tls_context(settings))
        if username:
            client.username_pw_set(username, password)  # type: ignore[arg-type]  # paho takes bytes too
        client.max_inflight_messages_set(0)
        client.reconnect_delay_set(*_RETRY_SECONDS)
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_disconnect, client.on_publish = self._on_disconnect, self._on_publish
        client.on_subscribe, client.on_crash = self._on_subscribe, self._on_crash

    def subscribe(self, topic: str, receive: Callable[[MQTTMessage], None]) -> None:
        self._subscription = topic
        self._client.on_message = lambda _client, _data, message: receive(message)

    def start(self, will_topic: str, will: str) -> None:
        self._client.will_set(will_topic, will, qos=1, retain=True)
        self._client.connect_async(self._host, self._port, _KEEPALIVE_SECONDS)
        self._client.loop_start()

    @property
    def has_room(self) -> bool:
        """paho resends only after `on_connect`. Those go first, or an old retained alarm could replace a newer one."""
        return (
            self.is_connected
            and self._acknowledged >= self._sent_before_connecting
            and self._sent - self._acknowledged < _WINDOW
        )

    @property
    def is_drained(self) -> bool:
        return self._sent == self._acknowledged

    def publish(self, topic: str, payload: bytes, *, retain: bool) -> None:
        self._sent += 1
        self._client.publish(topic, payload, qos=1, retain=retain)

    def close(self) -> None:
        self._client.is_closing = True
        self._client.disconnect()
        # paho's own wait for its thread has no limit, and that thread may be stuck in a name lookup.
        stopper = Worker("mqtt-stop")
        stopper.submit(self._client.loop_stop)
        stopper.close(timeout=0.5)

    def _on_connect(self, client: Client, _data: object, _flags: object, reason: Any, _properties: object) -> None:
        if reason.is_failure:
            self.trouble = f"it refused the connection: {reason}"
            return
        if self._subscription:
            client.subscribe(self._subscription, qos=1)
        self.connections += 1
        self._sent_before_connecting = self._sent
        self.is_connected, self.trouble = True, None

    def _on_connect_fail(self, *_: object) -> None:
        error = sys.exception()  # paho calls this from its `except` clause, and passes no reason
        self.trouble = str(getattr(error, "strerror", None) or error or "it cannot be reached").rstrip(".")

    def _on_disconnect(self, *_: object) -> None:
        self.is_connected = False
        self.trouble = self.trouble or "the connection was closed"

    def _on_crash(self, error: Exception) -> None:
        self.is_connected, self.trouble = False, f"the client failed with {error!r:.100}"

    def _on_subscribe(self, _client: Client, _data: object, _id: int, reasons: list[Any], _properties: object) -> None:
        self.refused_subscription = self._subscription if any(each.is_failure for each in reasons) else None

    def _on_publish(self, *_: object) -> None:
        self._acknowledged += 1
