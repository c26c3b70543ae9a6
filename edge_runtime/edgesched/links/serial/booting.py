"""Opening a node's port in a way that lets a board leave its bootloader.

Opening a port resets many boards. Any byte in the next second holds a Mega 2560 in its stock bootloader, until the
line has been silent for some 5 s. So a port is first greeted at once, which suits boards that do not reset. If that
brings no answer, it is opened again and left silent for a while.
"""

from time import monotonic

from edgesched.links.port import Port, PortDown

FIRST_WORD_SECONDS = 0.5  # for the greeting that is tried at once
BOOT_SECONDS = 2.0
_STUCK_SECONDS = 10.0  # every other time, for a board that is stuck already and that opening does not reset


class Opener:
    def __init__(self, name: str, baud: int) -> None:
        self._name, self._baud = name, baud
        self._openings = 0  # since the node last answered
        self.silent_until = 0.0  # nothing may be sent before this

    def open(self) -> Port:
        try:
            port = Port(self._name, self._baud)
        except PortDown:
            self._openings = 0
            raise
        silence = 0.0 if not self._openings else BOOT_SECONDS if self._openings % 2 else _STUCK_SECONDS
        self._openings, self.silent_until = self._openings + 1, monotonic() + silence
        return port

    @property
    def reopen_at(self) -> float:
        """When to give up on a port that was greeted at once."""
        return self.silent_until + FIRST_WORD_SECONDS if self._openings == 1 else float("inf")

    def start_over(self) -> None:
        """The node has answered, or its port has gone. The next opening is tried at once."""
        self._openings = 0
