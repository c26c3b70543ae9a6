"""Where an MQTT broker is, and what it takes to be let in: address, TLS and credentials."""

import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from edgesched.errors import InputError
from edgesched.links.mqtt.settings import MqttSettings
from edgesched.storage.files import read_bounded

_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Access:
    host: str
    port: int
    tls: ssl.SSLContext | None
    username: str | None
    password: bytes | None = field(repr=False)


def find_access(settings: MqttSettings, environment: Mapping[str, str]) -> Access:
    host, port, uses_tls = _address(settings.url)
    username, password = _credentials(settings, environment)
    if not uses_tls and (settings.ca_file or settings.cert_file or settings.key_file):
        raise InputError("mqtt has certificate files, but mqtt.url has no TLS. Start it with mqtts://.")
    if not uses_tls and password and not (_is_this_machine(host) or settings.password_in_clear):
        raise InputError(
            "The MQTT password would cross the network in clear. Start mqtt.url with mqtts://. If the broker has no "
            "TLS and you trust the network, add `password_in_clear = true` to [mqtt]."
        )
    return Access(host, port, _tls_context(settings) if uses_tls else None, username, password)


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
        # Python 3.13 turned this on. It refuses a CA with no key usage, which is what `man mosquitto-tls` makes.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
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
