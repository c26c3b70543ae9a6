"""Readiness and watchdog pings for systemd, by the datagrams of sd_notify(3)."""

import os
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from edgesched.bundle import Bundle
from edgesched.gateway.outputs.base import Output
from edgesched.logs.steps import SiteStep


class Systemd(Output):
    """Pings come from the loop itself, so they stop if it hangs. They go on between steps, however long those are."""

    def __init__(self, environment: Mapping[str, str], monotonic: Callable[[], float]) -> None:
        address = environment["NOTIFY_SOCKET"]
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._monotonic = monotonic
        microseconds = environment.get("WATCHDOG_USEC", "")
        is_ours = environment.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        self._interval = int(microseconds) / 4e6 if microseconds.isdecimal() and is_ours else None
        self._due = float("-inf")

    def begin(self, bundle: Bundle, header: dict[str, Any]) -> None:
        self._send(f"READY=1\nSTATUS=Running bundle {bundle.sha256[:12]}")

    def write_site(self, step: SiteStep) -> None:
        self.idle()

    def idle(self) -> None:
        if self._interval and (now := self._monotonic()) >= self._due:
            self._due = now + self._interval
            self._send("WATCHDOG=1")

    def close(self) -> None:
        self._send("STOPPING=1")
        self._socket.close()

    def _send(self, message: str) -> None:
        with suppress(OSError):
            self._socket.sendto(message.encode(), self._address)
