"""The config's [mqtt] table."""

import socket
from dataclasses import MISSING, dataclass
from pathlib import Path

from edgesched.storage.options import flag, number, path, read_table, setting, text, whole
from edgesched.storage.sections import Section


@dataclass(frozen=True)
class MqttSettings:
    """docs/reference/monitoring.md explains each key."""

    url: str = setting(MISSING, text, secret=True)  # mqtt://HOST[:PORT], or mqtts:// for TLS
    topic: str | None = setting(None, text)  # None is edgesched/HOSTNAME
    client_id: str | None = setting(None, text)  # None is the topic
    username: str | None = setting(None, text)
    password_file: str | None = setting(None, path)
    password_in_clear: bool = setting(False, flag)  # it may go to another machine without TLS
    ca_file: str | None = setting(None, path)  # None trusts the system's authorities
    cert_file: str | None = setting(None, path)
    key_file: str | None = setting(None, path)
    control_topic: str | None = setting(None, text)
    control_holds: bool = setting(False, flag)  # a control lasts until the next one, and not for one step
    budget_topic: str | None = setting(None, text)
    queue: int = setting(1000, whole(1, 10**8))
    on_change: bool = setting(False, flag)  # leave out the posteriors of steps in which nothing changed
    heartbeat_seconds: float = setting(300.0, number(0.01, 1e6))
    home_assistant: bool = setting(False, flag)
    discovery_prefix: str = setting("homeassistant", text)

    @property
    def root(self) -> str:
        """The prefix of all topics."""
        return (self.topic or f"edgesched/{socket.gethostname()}").rstrip("/")


def read_mqtt(section: Section, key: str, folder: Path) -> MqttSettings:
    table = section.section(key)
    if "password" in table:
        table.fail("password", "does not belong here. Use password_file, or set EDGESCHED_MQTT_PASSWORD.")
    return MqttSettings(**read_table(MqttSettings, table, folder))
