"""Refusing settings that cannot be run, with the remedy."""

import os
from pathlib import Path

from edgesched.bundle import Bundle
from edgesched.errors import InputError
from edgesched.gateway.settings import Settings
from edgesched.storage.options import wiring_keys

_SHORTEST_PERIOD, _LONGEST_PERIOD = 1e-4, 1e8


def check_settings(settings: Settings) -> None:
    """Refuse settings that are out of range or at odds, before anything is opened."""
    for group in settings.groups():
        _check_bundle_name(group.bundle)
    _check_source(settings)
    for name, least in (("steps", 0), ("seed", 0), ("baud", 1)):
        if (given := getattr(settings, name)) is not None and given < least:
            raise InputError(f"--{name} is {given}; it must be {least} or more.")
    if settings.period and not _SHORTEST_PERIOD <= settings.period <= _LONGEST_PERIOD:
        raise InputError(f"--period is {settings.period}; give seconds from {_SHORTEST_PERIOD:g} up, or 0 for unpaced.")
    if settings.timeout is not None and not 0 < settings.timeout <= 3600:
        raise InputError(f"--timeout is {settings.timeout}; give seconds above 0, and at most 3600.")
    folder = settings.log_folder
    for each in (folder, *folder.parents) if folder else ():
        if os.path.exists(each) and not os.path.isdir(each):
            raise InputError(f"{each}: is not a folder. Give --log a folder, or - for stdout.")
    if settings.checkpoint is not None and (path := settings.checkpoint_path):
        from edgesched.gateway.recovery.checkpointer import check_checkpoint_path

        check_checkpoint_path(path, force=settings.force)


def _check_bundle_name(name: str | Path | Bundle) -> None:
    if not name:
        raise InputError("No bundle was given. Try: edgesched run --bundle bag10.msgpack")
    if not isinstance(name, Bundle) and str(name).endswith(".toml"):
        raise InputError(
            f"{name}: is a model or a config, and not a bundle. A model needs `edgesched train` first, "
            "and a config goes after --config."
        )


def _check_source(settings: Settings) -> None:
    if not settings.is_real:
        for name in wiring_keys(settings):
            if getattr(settings, name) is not None and not settings.simulate:
                raise InputError(f"--{name.replace('_', '-')} needs --port.")
        if settings.mqtt and not settings.simulate:
            raise InputError("MQTT needs --port, or --simulate if you do mean to publish invented readings.")
    elif settings.port is not None and not settings.port.strip():
        raise InputError("--port is empty. Give a device such as /dev/ttyUSB0.")
    elif settings.simulate:
        real = "--port" if settings.port else "[sensors]" if settings.links is None else "[links]"
        raise InputError(f"{real} and --simulate contradict each other. Give one of them.")
    elif settings.modbus and (settings.baud, settings.timeout, settings.device_id) != (None, None, None):
        raise InputError(f"--baud, --timeout and --device-id are for the native protocol. Edit {settings.modbus}.")


def check_bundle(settings: Settings, bundle: Bundle) -> None:
    """Refuse a bundle that cannot be run with these settings."""
    model = bundle.model
    if settings.shadow and model.schedule.exclusive:
        names = " and ".join(model.sensors[sensor].name for sensor in model.schedule.exclusive[0])
        raise InputError(
            f"{bundle.origin}: shadow mode powers every sensor, but the model has an exclusion: "
            f"{names} may never be on together. Run it without --shadow."
        )
    if settings.log_joint:
        belief_filter = bundle.contents.engine.build(model)
        try:
            belief_filter.joint(belief_filter.start(1))
        except InputError as error:
            raise InputError(f"{bundle.origin}: {error} Leave out --log-joint.") from None
