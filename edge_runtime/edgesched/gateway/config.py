"""Settings from a TOML file."""

import os
from pathlib import Path
from typing import Any

from edgesched.gateway.settings import STDOUT, MqttSettings, Settings
from edgesched.logs.writer import Limits
from edgesched.storage.files import BUILTIN_FOLDER, read_bounded
from edgesched.storage.sections import Section

_MOST_BYTES = 1 << 20
_MEGABYTE = 1_000_000


class _Reader:
    """Gives only the keys that are present, so that each default stands once, in its dataclass."""

    def __init__(self, section: Section, folder: Path) -> None:
        self._section, self._folder = section, folder

    def read(self, kinds: dict[str, str], *tables: str) -> dict[str, Any]:
        """`kinds` maps each key to the name of the method that reads it."""
        self._section.allow(*kinds, *tables)
        return {key: getattr(self, kind)(key) for key, kind in kinds.items() if key in self._section}

    def text(self, key: str) -> str:
        text = self._section.text(key)
        if not text or not text.isprintable():
            self._section.fail(key, "must be printable text, and not empty.")
        return text

    def path(self, key: str) -> str:
        return str(self._folder / os.path.expanduser(self.text(key)))

    def bundle(self, key: str) -> str:
        path, name = self.path(key), self.text(key)
        is_builtin = "/" not in name and any((BUILTIN_FOLDER / each).is_file() for each in (name, f"{name}.msgpack"))
        return name if is_builtin and not os.path.isfile(path) else path

    def port(self, key: str) -> str:
        return self.text(key) if "://" in self.text(key) else self.path(key)

    def log(self, key: str) -> str:
        return STDOUT if self.text(key) == STDOUT else self.path(key)

    def flag(self, key: str) -> bool:
        return self._section.flag(key)

    def count(self, key: str) -> int:
        return self._section.integer(key, high=10**15)

    def positive(self, key: str) -> int:
        return self._section.integer(key, low=1, high=10**8)

    def seconds(self, key: str) -> float:
        return self._section.number(key, high=1e8)

    def interval(self, key: str) -> float:
        return self._section.number(key, low=0.01, high=1e6)

    def megabytes(self, key: str) -> int:
        return round(self._section.number(key, low=0 if key == "log_reserve_mb" else 0.01, high=1e12) * _MEGABYTE)


_TOP = {
    "bundle": "bundle",
    "port": "port",
    "simulate": "flag",
    "steps": "count",
    "period": "seconds",
    "seed": "count",
    "shadow": "flag",
    "baud": "positive",
    "timeout": "seconds",
    "device_id": "text",
    "modbus": "path",
    "log": "log",
    "log_joint": "flag",
    "log_file_mb": "megabytes",
    "log_max_mb": "megabytes",
    "log_reserve_mb": "megabytes",
    "log_sync_seconds": "interval",
    "checkpoint": "path",
    "checkpoint_seconds": "interval",
    "metrics": "path",
    "metrics_seconds": "interval",
}
_LIMITS = {
    "log_file_mb": "file_bytes",
    "log_max_mb": "total_bytes",
    "log_reserve_mb": "reserve_bytes",
    "log_sync_seconds": "sync_seconds",
}
_MQTT = {
    **dict.fromkeys(("url", "topic", "client_id", "username", "control_topic"), "text"),
    **dict.fromkeys(("password_file", "ca_file", "cert_file", "key_file"), "path"),
    "control_holds": "flag",
    "queue": "positive",
}


def load_settings(path: str | Path | None = None, **overrides: Any) -> Settings:
    """The settings in a TOML file, if one is given. Each override that is not None replaces the file's value.

    Paths in the file are relative to its folder.
    """
    given = {key: value for key, value in overrides.items() if value is not None}
    if path is None:
        return Settings(**given)
    path = Path(path)
    top = Section.parse(read_bounded(path, _MOST_BYTES), str(path))
    values = _Reader(top, path.parent).read(_TOP, "mqtt")
    values["log_limits"] = Limits(**{name: values.pop(key) for key, name in _LIMITS.items() if key in values})
    if "mqtt" in top:
        mqtt = top.section("mqtt")
        if "password" in mqtt:
            mqtt.fail("password", "does not belong here. Use password_file, or set EDGESCHED_MQTT_PASSWORD.")
        mqtt.text("url")  # the one key that is required
        values["mqtt"] = MqttSettings(**_Reader(mqtt, path.parent).read(_MQTT))
    if given.get("simulate"):
        values.pop("port", None)
    if "port" in given:
        values.pop("simulate", None)
    settings = Settings(**values | given)
    if settings.port is None and not settings.simulate:
        top.fail("port", "is missing. Give the sensors' port, or `simulate = true` if you do mean to invent readings.")
    if not settings.bundle:
        top.fail("bundle", "is missing. Give the path of a .msgpack file.")
    return settings
