"""All that can be set for a run."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path

from edgesched.bundle import Bundle
from edgesched.errors import InputError
from edgesched.logs.writer import Limits
from edgesched.model import Model

SIMULATED_STEPS = 1000
STDOUT = "-"
_SHORTEST_PERIOD, _LONGEST_PERIOD = 1e-4, 1e8


@dataclass(frozen=True)
class MqttSettings:
    url: str = field(repr=False)  # mqtt://HOST[:PORT], or mqtts:// for TLS
    topic: str | None = None  # None is edgesched/HOSTNAME
    client_id: str | None = None  # None is the topic
    username: str | None = None
    password_file: str | None = None
    ca_file: str | None = None  # None trusts the system's authorities
    cert_file: str | None = None
    key_file: str | None = None
    control_topic: str | None = None
    control_holds: bool = False  # a control lasts until the next one, and not for one step
    queue: int = 1000


@dataclass(frozen=True)
class Settings:
    """The options of `edgesched run`; docs/run.md explains each. Without a port, the run is simulated."""

    bundle: str | Path | Bundle = ""
    port: str | None = None
    simulate: bool = False
    steps: int | None = None  # None is 1,000 simulated steps, or no end with a port
    period: float | None = None  # None is unpaced in simulation, and the model's step with a port
    seed: int | None = None
    shadow: bool = False
    baud: int | None = None
    timeout: float | None = None
    device_id: str | None = None
    modbus: str | None = None
    log: str | Path = "edgesched-logs"
    log_joint: bool = False
    log_limits: Limits = field(default_factory=Limits)
    checkpoint: str | Path | None = None  # None is checkpoint.msgpack in the log folder
    checkpoint_seconds: float | None = None  # None is a minute, or up to ten for a large belief
    metrics: str | Path | None = None
    metrics_seconds: float = 15.0
    mqtt: MqttSettings | None = None

    @property
    def log_folder(self) -> Path | None:
        return None if self.log == STDOUT else Path(self.log)

    @property
    def checkpoint_path(self) -> Path | None:
        if self.port is None:
            return None
        if self.checkpoint is not None:
            return Path(self.checkpoint)
        return self.log_folder and self.log_folder / "checkpoint.msgpack"

    @property
    def step_limit(self) -> float:
        if self.steps is not None:
            return self.steps
        return SIMULATED_STEPS if self.port is None else math.inf

    def period_for(self, model: Model) -> float:
        if self.period is not None:
            return self.period
        return 0.0 if self.port is None else model.step_seconds

    def check(self) -> None:
        """Refuse settings that are out of range or at odds, before anything is opened."""
        if not self.bundle:
            raise InputError("No bundle was given. Try: edgesched run --bundle bag10.msgpack")
        self._check_source()
        if self.steps is not None and self.steps < 0:
            raise InputError(f"--steps is {self.steps}; it must be 0 or more.")
        if self.period and not _SHORTEST_PERIOD <= self.period <= _LONGEST_PERIOD:
            raise InputError(f"--period is {self.period}; give seconds from {_SHORTEST_PERIOD:g} up, or 0 for unpaced.")
        if self.timeout is not None and not 0 < self.timeout <= 3600:
            raise InputError(f"--timeout is {self.timeout}; give seconds above 0, and at most 3600.")
        folder = self.log_folder
        for each in (folder, *folder.parents) if folder else ():
            if os.path.exists(each) and not os.path.isdir(each):
                raise InputError(f"{each}: is not a folder. Give --log a folder, or - for stdout.")

    def _check_source(self) -> None:
        if self.port is None:
            for name in ("modbus", "baud", "timeout", "device_id"):
                if getattr(self, name) is not None and not self.simulate:
                    raise InputError(f"--{name.replace('_', '-')} needs --port.")
            if self.mqtt and not self.simulate:
                raise InputError("MQTT needs --port, or --simulate if you do mean to publish invented readings.")
        elif not self.port.strip():
            raise InputError("--port is empty. Give a device such as /dev/ttyUSB0.")
        elif self.simulate:
            raise InputError("--port and --simulate contradict each other. Give one of them.")
        elif self.modbus and (self.baud, self.timeout, self.device_id) != (None, None, None):
            raise InputError(f"--baud, --timeout and --device-id are for the native protocol. Edit {self.modbus}.")

    def check_bundle(self, bundle: Bundle) -> None:
        """Refuse a bundle that cannot be run with these settings."""
        model = bundle.model
        if self.shadow and model.schedule.exclusive:
            names = " and ".join(model.sensors[sensor].name for sensor in model.schedule.exclusive[0])
            raise InputError(
                f"{bundle.origin}: shadow mode powers every sensor, but the model has an exclusion: "
                f"{names} may never be on together. Run it without --shadow."
            )
        if self.log_joint and bundle.contents.filter_name != "exact":
            raise InputError(f"{bundle.origin}: a particle filter has no joint vector. Leave out --log-joint.")
