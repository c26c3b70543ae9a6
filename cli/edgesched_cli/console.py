"""What `edgesched run` writes to stderr. A stream that is closed, broken or stalled must never stop a gateway."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import TextIOWrapper
from typing import TextIO

from edgesched.storage.worker import Worker

_MOST_WAITING = 1000
# With wrapping off, a line of wide characters is cut short, and the count of lines stays true.
_NO_WRAP, _WRAP = "\x1b[?7l", "\x1b[?7h"
_ERASE_LINE, _ERASE_BELOW = "\x1b[K", "\x1b[J"


def _discard(descriptor: int) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, descriptor)
    if null != descriptor:
        os.close(null)


@contextmanager
def outlive_streams() -> Iterator[None]:
    """Stand in for standard streams that were closed at the start, and leave no unwritable text behind."""
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        if getattr(sys, name) is None:
            # A port or a log would otherwise be opened under that number, and get what any library prints.
            _discard(descriptor)
            setattr(sys, name, open(descriptor, "w", closefd=False))  # noqa: SIM115
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the summary holds users' names
    yield
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            _discard(stream.fileno())  # or Python would try again on its way out, and exit with 120


class Console:
    """Notes, and below them a frame that is drawn anew.

    It writes from its own thread, since a terminal blocks on Ctrl-S or over a stalled SSH connection.
    """

    def __init__(self, stream: TextIO) -> None:
        self._descriptor, self.encoding = stream.fileno(), stream.encoding
        self.can_draw = stream.isatty() and os.environ.get("TERM") != "dumb"
        self._worker = Worker("console")
        self._frame: list[str] = []

    def __enter__(self) -> "Console":
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.submit(lambda: self._write("", []))
        self._worker.close()

    @property
    def is_busy(self) -> bool:
        return bool(self._worker.backlog)

    @property
    def size(self) -> tuple[int, int]:
        """Columns and rows."""
        columns = rows = 0
        with suppress(OSError):
            columns, rows = os.get_terminal_size(self._descriptor)
        return columns or 80, rows or 24

    def note(self, message: str) -> None:
        if self._worker.backlog < _MOST_WAITING:
            self._worker.submit(lambda: self._write(message + "\n", self._frame))

    def draw(self, lines: list[str]) -> None:
        self._worker.submit(lambda: self._write("", lines))

    def _write(self, text: str, frame: list[str]) -> None:
        """Replace the last frame by this text and a new frame."""
        if frame:
            text += _NO_WRAP + "\n".join([*frame, _WRAP])
        if self._frame:  # erasing it all in one go would push each frame into tmux's history
            text = f"\r\x1b[{len(self._frame)}A{_ERASE_LINE}\n{_ERASE_BELOW}\x1b[A{text}"
        self._frame = frame
        with suppress(OSError):  # stderr may be a file on the very disk that is full
            os.write(self._descriptor, text.encode(self.encoding, "replace"))
