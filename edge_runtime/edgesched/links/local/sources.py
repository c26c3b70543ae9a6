"""What a local sensor is read from. Each source is read on a thread of its own."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from edgesched.links.decoding import LONGEST_TEXT, NoReading
from edgesched.links.local.commands import CommandFailed, run_command


class NotAsked(Exception):
    """The source was not reached in time, through no fault of the sensor."""


class TextSource(Protocol):
    """Equal sources are read once a step, however many sensors take a field from them."""

    def read(self, deadline: float) -> str:
        """What it says. Raises NoReading or NotAsked."""


@dataclass(frozen=True)
class FileSource:
    path: Path
    max_age: float | None  # seconds

    def read(self, deadline: float) -> str:
        try:
            # Opened afresh, as the kernel measures when a 1-Wire or IIO file is read. A pipe must not block.
            with open(self.path, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)) as file:
                data, age = file.read(LONGEST_TEXT + 1) or b"", time.time() - os.fstat(file.fileno()).st_mtime
        except OSError as error:
            raise NoReading(f"cannot be read from {self.path}: {error.strerror}.") from None
        if len(data) > LONGEST_TEXT:
            raise NoReading(
                f"has a file, {self.path}, of more than {LONGEST_TEXT >> 10} KiB. It should hold one reading."
            )
        if self.max_age is not None and age > self.max_age:
            raise NoReading(f"has a file, {self.path}, that is {age:.0f} s old. Is its writer running?")
        return data.decode(errors="replace")


class NewsFile:
    """A passive sensor's file, which says something only when it has been written again."""

    def __init__(self, file: FileSource) -> None:
        self._file = file
        self._version = self._find_version()  # what is there at the start is of unknown age

    def read(self, deadline: float) -> str:
        version = self._find_version()
        is_measured_when_read = self._file.path.resolve().is_relative_to("/sys")
        if not is_measured_when_read and version in (None, self._version):
            return ""
        self._version = version
        return self._file.read(deadline)

    def _find_version(self) -> tuple[int, int, int] | None:
        try:
            status = self._file.path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size


@dataclass(frozen=True)
class CommandSource:
    words: tuple[str, ...]
    folder: Path

    def read(self, deadline: float) -> str:
        try:
            return run_command(self.words, self.folder, deadline)
        except CommandFailed as reason:
            raise NoReading(f"has a command, {self.words[0]}, that {reason}") from None
