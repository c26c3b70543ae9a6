"""The node's end of a pseudo-terminal, with a symlink that a gateway opens like a serial port."""

import os
import select
import tty
from contextlib import suppress
from pathlib import Path

from edgesched.errors import InputError
from edgesched.storage.files import file_errors

_WRITE_SECONDS = 0.1  # if nobody reads for this long, the rest is lost, as on a wire


class Terminal:
    def __init__(self, link: Path | None) -> None:
        self._link = link
        # Holding the gateway's end open too keeps ours readable between gateways.
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        os.set_blocking(self._ours, False)
        self.device = os.ttyname(self._theirs)
        try:
            if link:
                self._point(link)
        except InputError:
            self.close()
            raise

    def _point(self, link: Path) -> None:
        """Replace only what an earlier simulator could have left: a link to another pseudo-terminal."""
        with file_errors(link, "make the link"):
            if link.is_symlink() and os.readlink(link).startswith(self.device.rstrip("0123456789")):
                link.unlink()
            if os.path.lexists(link):
                raise InputError(f"{link}: exists, and is not a simulator's link. Give --link another path.")
            link.symlink_to(self.device)

    def read(self, seconds: float) -> bytes:
        return os.read(self._ours, 4096) if select.select((self._ours,), (), (), seconds)[0] else b""

    def write(self, data: bytes) -> None:
        while data:
            try:
                data = data[os.write(self._ours, data) :]
            except BlockingIOError:
                if not select.select((), (self._ours,), (), _WRITE_SECONDS)[1]:
                    return

    def close(self) -> None:
        with suppress(OSError):
            if self._link and os.readlink(self._link) == self.device:
                self._link.unlink()
        os.close(self._ours)
        os.close(self._theirs)
