"""Powering a local sensor by a GPIO pin, or by a pair of commands."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

from edgesched.errors import InputError
from edgesched.links.local.commands import CommandFailed, run_command
from edgesched.links.power import NotSwitched


@dataclass(frozen=True)
class Pin:
    number: int  # as gpiozero counts them: Broadcom's numbers, and not the header's
    active_low: bool

    def __str__(self) -> str:
        return f"GPIO {self.number}"


@dataclass(frozen=True)
class Commands:
    on: tuple[str, ...]
    off: tuple[str, ...]
    folder: Path

    def __str__(self) -> str:
        return " ".join(self.off)


Switch = Pin | Commands


class Switcher:
    """Set `deadline` before each round of switching."""

    deadline = 0.0

    def __init__(self) -> None:
        self._devices: dict[Pin, Any] = {}

    def claim(self, pin: Pin) -> None:
        """Take the pin, with its sensor off."""
        try:
            import gpiozero
        except ImportError:
            raise InputError('power_gpio needs gpiozero. Install it with: pip install "edgesched[gpio]"') from None
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", gpiozero.PinFactoryFallback)
                self._devices[pin] = gpiozero.OutputDevice(pin.number, active_high=not pin.active_low)
        except Exception as error:  # each of gpiozero's back ends has errors of its own
            raise InputError(
                f"{pin} cannot be used ({error}). It needs a Raspberry Pi, the lgpio package, a user in the group "
                "gpio, and a pin that no other program holds."
            ) from None

    def turn(self, switch: Switch, on: bool) -> None:
        if isinstance(switch, Pin):
            try:
                self._devices[switch].value = on
            except Exception as error:  # as above
                raise NotSwitched(f"{switch} failed ({error})") from None
            return
        words, now = switch.on if on else switch.off, monotonic()
        try:
            run_command(
                words, switch.folder, now + (self.deadline - now) / 2
            )  # one that hangs leaves time for the rest
        except CommandFailed as reason:
            raise NotSwitched(f"{words[0]} {str(reason).rstrip('.')}") from None

    def has_dropped(self, switch: Switch) -> bool:
        return False

    def release(self) -> None:
        while self._devices:
            self._devices.popitem()[1].close()
