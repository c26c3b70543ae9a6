"""Where log lines go. No fault of the disk ever reaches the caller: lines are dropped and counted."""

import errno
import fcntl
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from edgesched.logs.housekeeping import Housekeeper, delete_oldest, total_size
from edgesched.logs.lines import header_line
from edgesched.logs.names import numbered_files, numbered_name

_LONGEST_FILE_SECONDS = 86_400
_RECHECK_SECONDS = 1.0  # for free space, and for a disk that has failed
_DEFAULT_RESERVE = 200_000_000
_FILES_IN_CAP = 8  # at least, so that deleting one loses little
_SMALLEST_FILE = 16_000


@dataclass(frozen=True)
class LogLimits:
    file_bytes: int
    total_bytes: int | None  # None never deletes a log
    reserve_bytes: int | None  # None is 200 MB, or 5% of a disk smaller than 4 GB
    sync_seconds: float


class Sink(Protocol):
    @property
    def dropped(self) -> int: ...

    @property
    def problem(self) -> str | None:
        """Why lines are being dropped now."""

    @property
    def upkeep_problem(self) -> str | None:
        """Why files are not being synced, compressed or deleted now."""

    def begin(self, header: Mapping[str, Any]) -> None:
        """The lines from here on belong under this header."""

    def write(self, line: bytes) -> None: ...

    def close(self) -> None: ...


def _write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


class StreamSink:
    """Writes to an open descriptor, such as stdout, and calls `on_closed` once its reader has gone."""

    upkeep_problem = None

    def __init__(self, descriptor: int, on_closed: Callable[[], None]) -> None:
        self._descriptor, self._on_closed = descriptor, on_closed
        self._header = b""
        self.dropped = 0
        self.problem: str | None = None

    def begin(self, header: Mapping[str, Any]) -> None:
        self._header = header_line(header)

    def write(self, line: bytes) -> None:
        try:
            _write_all(self._descriptor, b"\n" * bool(self.problem) + self._header + line)
            self._header, self.problem = b"", None
        except BrokenPipeError:
            self._on_closed()
        except OSError as error:
            self.dropped += 1
            self.problem = f"stdout: {error.strerror}"

    def close(self) -> None:
        """The descriptor is the caller's."""


class FolderSink:
    """Numbered files. Nothing is ever appended to an older file, so a torn tail cannot spoil a later line."""

    def __init__(self, folder: Path, limits: LogLimits, monotonic: Callable[[], float]) -> None:
        self._folder, self._limits, self._monotonic = folder, limits, monotonic
        total = limits.total_bytes
        self._file_bytes = limits.file_bytes if total is None else min(limits.file_bytes, total // _FILES_IN_CAP)
        self._usual_file_bytes = self._file_bytes
        # Under the cap there is room for the open file, and for the last one while it is compressed.
        closed_bytes = None if total is None else total - 2 * self._file_bytes
        self._housekeeper = Housekeeper(folder, limits.sync_seconds, closed_bytes)
        self._header: Mapping[str, Any] = {}
        self._descriptor: int | None = None
        self._size = self._room = self._dropped_at_open = 0
        self._opened_at, self._recheck_at = 0.0, float("-inf")
        self.path: Path | None = None
        self.dropped = 0
        self.problem: str | None = None

    @property
    def upkeep_problem(self) -> str | None:
        return self._housekeeper.crash

    def begin(self, header: Mapping[str, Any]) -> None:
        self._header = header
        self._close_file()

    def write(self, line: bytes) -> None:
        now = self._monotonic()
        if self.problem and now < self._recheck_at:
            self.dropped += 1
            return
        try:
            if now >= self._recheck_at or len(line) > self._room:
                self._recheck(now, len(line))
            if self._descriptor is None or self._size + len(line) > self._file_bytes:
                self._open(now, line)
            else:
                self._append(self._descriptor, line)
            self.problem = None
        except OSError as error:
            self._close_file()
            self._recheck_at = now + _RECHECK_SECONDS
            self.dropped += 1
            if not self.problem:
                self._housekeeper.tidy(self.path)
            self.problem = f"{self._folder}: {error.strerror or error}"

    def close(self) -> None:
        self._housekeeper.close()
        self._close_file()

    def _append(self, descriptor: int, data: bytes) -> None:
        _write_all(descriptor, data)
        self._size += len(data)
        self._room -= len(data)

    def _recheck(self, now: float, needed: int) -> None:
        self._recheck_at = now + _RECHECK_SECONDS
        if self._descriptor is not None and (
            now - self._opened_at >= _LONGEST_FILE_SECONDS or os.fstat(self._descriptor).st_nlink == 0
        ):
            self._close_file()
        if self._descriptor is None:
            self._folder.mkdir(parents=True, exist_ok=True)
        disk = os.statvfs(self._folder)
        reserve = self._limits.reserve_bytes
        if reserve is None:
            reserve = min(_DEFAULT_RESERVE, disk.f_blocks * disk.f_frsize // 20)
        self._room = disk.f_bavail * disk.f_frsize - reserve
        # Resuming needs a margin, or a disk at its reserve would fill with tiny files.
        needed += reserve // 20 if self.problem else 0
        if disk.f_blocks and self._limits.total_bytes is not None:
            self._room = self._fit_disk(needed)
        if disk.f_blocks and self._room < needed:
            raise OSError(errno.ENOSPC, f"free space is down to the reserve of {reserve / 1e6:.4g} MB")

    def _fit_disk(self, needed: int) -> int:
        """Where the disk holds less than the cap, its room is the cap. Returns what may be written before a recheck."""
        if self._room >= needed + _FILES_IN_CAP * self._usual_file_bytes:
            self._file_bytes = self._usual_file_bytes
            return self._room - self._file_bytes
        files = [path for _, path in numbered_files(self._folder)]
        available = self._room + total_size(files)
        self._file_bytes = min(self._usual_file_bytes, max(available // _FILES_IN_CAP, _SMALLEST_FILE))
        spare = self._file_bytes  # compressing a file needs room too
        closed = files[:-1]
        if self._room < needed + spare <= self._room + total_size(closed):  # else deleting them all would not help
            return self._room + delete_oldest(closed, needed + 2 * spare - self._room) - spare
        return self._room - spare if self._room >= needed + spare else self._room

    def _open(self, now: float, line: bytes) -> None:
        self._close_file()
        number = max((number for number, _ in numbered_files(self._folder)), default=0)
        while self._descriptor is None:
            number += 1
            path = self._folder / numbered_name(number)
            with suppress(FileExistsError):  # another run shares the folder
                self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)
        header = {**self._header, "dropped_before": self.dropped - self._dropped_at_open}
        self._size, self._opened_at = 0, now
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)
            self._append(self._descriptor, header_line(header) + line)
        except OSError:
            path.unlink()
            raise
        self.path, self._dropped_at_open = path, self.dropped
        self._housekeeper.tidy(path)

    def _close_file(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            with suppress(OSError):
                os.close(descriptor)
