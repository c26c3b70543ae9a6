"""All that can be set for a run. The config file's keys and the command's options are made from these fields."""
# ruff: noqa: RUF009 (`setting` makes a field, and not a shared default)

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgesched.bundle import Bundle
from edgesched.gateway.groups import GroupSettings, read_groups
from edgesched.links.mqtt.settings import MqttSettings, read_mqtt
from edgesched.logs.writer import LogLimits
from edgesched.model import Model
from edgesched.storage import options as kinds
from edgesched.storage.options import STDOUT, Option, flag, number, path, setting, text, unchecked, whole
from edgesched.storage.sections import Section

SIMULATED_STEPS = 1000
_MEGABYTE = 1_000_000
_INTERVAL = number(0.01, 1e6)


@dataclass(frozen=True)
class Settings:
    """The options of `edgesched run`; docs/reference/run.md explains each. With no wiring, the run is simulated."""

    bundle: str | Path | Bundle = setting(
        "", kinds.path_or_builtin, Option(str, "A bundle's path, or a built-in such as bag10.msgpack.")
    )
    port: str | None = setting(
        None,
        kinds.path_or_url,
        Option(str, "The sensors' serial port. Without one, the run is simulated."),
        wiring=True,
    )
    simulate: bool = setting(False, flag, Option(bool, "Invent readings, even with a config file."))
    assets: int | Sequence[str] | Mapping[str, Any] | None = setting(
        None, unchecked, Option(int, "Run this many assets of the bundle, on one budget.")
    )
    budget: float | str | None = setting(
        None, unchecked, Option(str, "Mean cost of all assets: 0.5 a step, or such as 300/day. [default: the bundle's]")
    )
    steps: int | None = setting(
        None, whole(0, 10**15), Option(int, "Stop after this many. [default: 1000 simulated; else no end]")
    )
    period: float | None = setting(
        None,
        number(0, 1e8),
        Option(float, "Seconds a step; 0 is unpaced. [default: 0 simulated; else the model's step]"),
    )
    seed: int | None = setting(None, whole(0, 10**15), Option(int, "The same seed gives the same simulation."))
    shadow: bool = setting(
        False, flag, Option(bool, "Read every sensor, and log what the policy would have chosen and believed.")
    )
    baud: int | None = setting(None, whole(1, 10**8), Option(int, "The port's speed. [default: 115200]"), wiring=True)
    timeout: float | None = setting(
        None, number(0, 1e8), Option(float, "Seconds to wait for the node's reply."), wiring=True
    )
    device_id: str | None = setting(None, text, Option(str, "Refuse a node with any other id."), wiring=True)
    modbus: str | None = setting(None, path, Option(str, "Speak Modbus RTU, by this map.", "MAP.toml"), wiring=True)
    unit: Any = setting(None, unchecked, wiring=True)
    bus_time: Any = setting(None, unchecked, wiring=True)
    sensors: Mapping[str, Any] | None = setting(None, unchecked, wiring=True)
    links: Mapping[str, Any] | None = setting(None, unchecked, wiring=True)
    log: str | Path = setting(
        "edgesched-logs", kinds.path_or_stdout, Option(str, "The log folder; - is stdout. [default: ./edgesched-logs]")
    )
    log_joint: bool = setting(False, flag, Option(bool, "Log the whole posterior, in full precision."))
    log_file_mb: float = setting(16.0, number(0.01, 1e12))
    log_max_mb: float | None = setting(None, number(0.01, 1e12))
    log_reserve_mb: float | None = setting(None, number(0, 1e12))
    log_sync_seconds: float = setting(60.0, _INTERVAL)
    checkpoint: str | Path | None = setting(
        None, path, Option(str, "The file that outlives a restart. [default: checkpoint.msgpack beside the logs]")
    )
    checkpoint_seconds: float | None = setting(None, _INTERVAL)  # None is a minute, or up to ten for a large belief
    metrics: str | Path | None = setting(None, path, Option(str, "Keep a Prometheus textfile here.", "FILE.prom"))
    metrics_seconds: float = setting(15.0, _INTERVAL)
    force: bool = setting(False, flag, Option(bool, "Let the metrics or the checkpoint replace another kind of file."))
    mqtt: MqttSettings | None = setting(None, read_mqtt)
    config: Path | None = None  # the file that these came from

    @property
    def folder(self) -> Path:
        """Where relative paths in `assets`, `sensors` and `links` start."""
        return self.config.parent if self.config else Path()

    def groups(self) -> list[GroupSettings]:
        source = str(self.config or "settings")
        wiring = {key: value for key in kinds.wiring_keys(self) if (value := getattr(self, key)) is not None}
        for key in ("port", "modbus") if self.config else ():  # these two start at the working folder already
            if key in wiring and "://" not in wiring[key]:
                wiring[key] = os.path.abspath(wiring[key])
        top = Section({} if self.assets is None else {"assets": self.assets}, source)
        return read_groups(top, self.bundle, Section(wiring, source), self.folder)

    @property
    def is_real(self) -> bool:
        """Whether readings come from sensors, and not from the simulator."""
        if self.port is not None or self.sensors is not None or self.links is not None:
            return True
        has_tables = isinstance(self.assets, Mapping) and not self.simulate
        return has_tables and any(group.wiring.data for group in self.groups())

    @property
    def log_folder(self) -> Path | None:
        return None if self.log == STDOUT else Path(self.log)

    @property
    def log_limits(self) -> LogLimits:
        def in_bytes(megabytes: float | None) -> int | None:
            return None if megabytes is None else round(megabytes * _MEGABYTE)

        total, reserve = in_bytes(self.log_max_mb), in_bytes(self.log_reserve_mb)
        return LogLimits(round(self.log_file_mb * _MEGABYTE), total, reserve, self.log_sync_seconds)

    @property
    def checkpoint_path(self) -> Path | None:
        if not self.is_real:
            return None
        if self.checkpoint is not None:
            return Path(self.checkpoint)
        return self.log_folder and self.log_folder / "checkpoint.msgpack"

    @property
    def step_limit(self) -> float:
        if self.steps is not None:
            return self.steps
        return math.inf if self.is_real else SIMULATED_STEPS

    def period_for(self, model: Model) -> float:
        if self.period is not None:
            return self.period
        return model.step_seconds if self.is_real else 0.0
