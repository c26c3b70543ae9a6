"""The slow work on a log folder, in a thread of its own: fsync, gzip and the size cap."""

import fcntl
import os
import threading
import zlib
from contextlib import suppress
from pathlib import Path

from edgesched.logs.names import numbered_files
from edgesched.storage.worker import describe_crash

_LONGEST_EXIT_WAIT = 5.0


def sync(path: Path) -> None:
    """Flush a file or folder to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def compress(path: Path) -> None:
    """Replace a closed log by its gzip. Wherever this is cut short, one whole copy remains."""
    draft = path.with_name(f".{path.name}.gz.tmp")
    with path.open("rb") as plain:
        fcntl.flock(plain, fcntl.LOCK_EX | fcntl.LOCK_NB)  # fails while a gateway is writing it
        # Short matches among random digits cost more than they save, and Z_FILTERED leaves them out.
        packer = zlib.compressobj(8, wbits=31, memLevel=9, strategy=zlib.Z_FILTERED)
        try:
            with draft.open("wb") as packed:
                while chunk := plain.read(1 << 18):
                    packed.write(packer.compress(chunk))
                packed.write(packer.flush())
            sync(draft)
            draft.replace(f"{path}.gz")
        finally:
            draft.unlink(missing_ok=True)
        sync(path.parent)
        path.unlink()


def total_size(files: list[Path]) -> int:
    total = 0
    for path in files:
        with suppress(FileNotFoundError):  # it has just been compressed
            total += path.stat().st_size
    return total


def delete_oldest(files: list[Path], wanted: int) -> int:
    """Delete the oldest of these closed logs until `wanted` bytes are freed. Returns how many were."""
    freed = 0
    for path in files:
        if freed >= wanted:
            break
        with suppress(BlockingIOError, FileNotFoundError), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            path.unlink()
            freed += os.fstat(file.fileno()).st_size
    return freed


class Housekeeper:
    """The disk's errors are not reported from here: the work is tried again, and a bad disk fails the writer too."""

    def __init__(self, folder: Path, sync_every: float, closed_bytes: int | None) -> None:
        self._folder, self._sync_every, self._closed_bytes = folder, sync_every, closed_bytes
        self._current: Path | None = None
        self._wake = threading.Event()
        self._closing = False
        self.crash: str | None = None  # what else stopped the latest round of work
        self._thread = threading.Thread(target=self._work, name="housekeeping", daemon=True)
        self._thread.start()

    def tidy(self, current: Path | None) -> None:
        """`current` is now the file being written."""
        self._current = current
        self._wake.set()

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join(_LONGEST_EXIT_WAIT)

    def _work(self) -> None:
        closing = False
        while not closing:
            woken = self._wake.wait(self._sync_every)
            self._wake.clear()
            closing = self._closing
            try:
                self._keep_house(tidy=woken or self.crash is not None)
            except Exception as error:
                self.crash = describe_crash(error)
            else:
                self.crash = None

    def _keep_house(self, *, tidy: bool) -> None:
        with suppress(OSError):
            if self._current:
                sync(self._current)
                sync(self._folder)
        if tidy:
            with suppress(OSError):
                self._tidy()

    def _closed_files(self) -> list[Path]:
        # The newest always stays, so that its number is never used again.
        return [path for _, path in numbered_files(self._folder)[:-1] if path != self._current]

    def _tidy(self) -> None:
        files = self._closed_files()
        settled = [path for path in files if path.suffix == ".gz"]  # a file counts only once it has shrunk
        self._prune(settled)
        for path in files:
            if path.suffix != ".gz":
                try:
                    compress(path)
                except OSError:
                    settled.append(path)
                else:
                    settled.append(Path(f"{path}.gz"))
        self._prune(settled)

    def _prune(self, files: list[Path]) -> None:
        if self._closed_bytes is not None:
            files = sorted(set(files))
            delete_oldest(files, total_size(files) - self._closed_bytes)
