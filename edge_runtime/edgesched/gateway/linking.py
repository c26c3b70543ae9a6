"""Choosing the link that the settings ask for."""

from collections.abc import Callable
from pathlib import Path

from edgesched.errors import InputError
from edgesched.gateway.loop import Notify
from edgesched.gateway.settings import Settings
from edgesched.links.base import Link
from edgesched.model import Model

LinkMaker = Callable[[Model, int | None], Link]
"""Makes a link for a model and a seed, as `edgesched_sim.in_process.SimulatedLink` does."""


def port_link(settings: Settings, model: Model, notify: Notify) -> Link:
    """It is not open yet. Each kind is imported only if it is used, as Modbus is an extra."""
    period = settings.period_for(model)
    if settings.port is None:
        raise InputError("Give a port, or to simulate pass link=edgesched_sim.in_process.SimulatedLink.")
    if settings.modbus is not None:
        from edgesched.links.modbus import ModbusLink

        return ModbusLink(settings.port, Path(settings.modbus), model, period=period, notify=notify)
    from edgesched.links.serial import DEFAULT_BAUD, SerialLink

    return SerialLink(
        settings.port,
        model,
        period=period,
        baud=settings.baud or DEFAULT_BAUD,
        timeout=settings.timeout,
        device_id=settings.device_id,
        notify=notify,
    )
