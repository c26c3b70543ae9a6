"""Saving checkpoints while the loop runs."""

import fcntl
import glob
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from edgesched.bundle import Bundle
from edgesched.errors import InputError
from edgesched.gateway.loop import Loop
from edgesched.gateway.outputs.base import Output
from edgesched.gateway.recovery.checkpoint import FORMAT, Checkpoint
from edgesched.gateway.recovery.restart import forfeit_balance
from edgesched.logs.housekeeping import sync
from edgesched.logs.steps import SiteStep
from edgesched.storage.files import check_replaceable, write_atomically
from edgesched.storage.worker import Worker

# Unless told otherwise, a large belief is saved less often, to spare the card. The log has the steps between.
_USUAL_SECONDS, _LONGEST_SECONDS = 60.0, 600.0
_BYTES_A_SECOND = 1000
_BYTES_AN_ASSET = 400  # beside its belief
_SOONER_FOR_AN_ALARM = 10  # times; in a large site some alarm is always changing


def _lock_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.lock")


def check_checkpoint_path(path: Path, *, force: bool) -> None:
    """Refuse to save over some other file. A damaged checkpoint is known by its lock, and stops no restart."""
    if os.path.isdir(path):
        raise InputError(f"{path}: is a folder. Give --checkpoint a file name.")
    if not os.path.exists(_lock_of(path)):
        check_replaceable(path, "a checkpoint", lambda head: FORMAT.encode() in head[:64], force=force)


@contextmanager
def claim(path: Path) -> Iterator[None]:
    """Keep other gateways from this checkpoint, since each would resume from the other's belief."""
    with ExitStack() as stack:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            lock = stack.enter_context(_lock_of(path).open("ab"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for draft in path.parent.glob(f".{glob.escape(path.name)}.*.tmp"):  # left by a kill
                draft.unlink()
        except BlockingIOError:
            raise InputError(f"{path}: another gateway is using it. Give each its own --log folder.") from None
        except OSError:
            pass  # a disk that cannot be written is reported at the first save, and stops nothing
        yield


class Checkpointer(Output):
    def __init__(self, path: Path, seconds: float | None, loop: Loop) -> None:
        self._path, self._seconds, self._loop = path, seconds, loop
        self._worker = Worker("checkpoint")
        self._has_begun = False
        self._due = self._earliest = 0.0  # of the next save, and of one that an alarm brings forward
        self._step = 0  # of the last
        self._failure: str | None = None

    def begin(self, bundle: Bundle, header: dict[str, Any]) -> None:
        is_first, self._has_begun = not self._has_begun, True
        self._save()
        # Until the disk says that a run is under way, each restart would find the same balance to spend.
        if is_first and (not self._worker.wait() or self._failure or self._worker.crash):
            forfeit_balance(self._loop.stepper.site)

    def write_site(self, step: SiteStep) -> None:
        if any(flag.startswith("alarm_") for each in step.assets.values() for flag in each.flags):
            self._due = min(self._due, self._earliest)
        self.idle()

    def idle(self) -> None:
        now = self._loop.clock.monotonic()
        is_stuck = self._worker.backlog > 0 and now >= self._due + _LONGEST_SECONDS
        if now >= self._due and self._is_behind and not self._worker.backlog:
            self._save()
        self._report("the disk does not answer" if is_stuck else None)

    def close(self) -> None:
        if self._has_begun:
            self._save(final=self._loop.is_finished)
        self._worker.close()
        self._report()

    @property
    def _is_behind(self) -> bool:
        return self._step != self._loop.stepper.site.step

    def _report(self, reason: str | None = None) -> None:
        reason = reason or self._worker.crash or self._failure
        self._loop.problems.note("checkpoint", reason, "ALARM: checkpoints are failing ({}). The loop goes on.")

    def _save(self, *, final: bool = False) -> None:
        loop, site = self._loop, self._loop.stepper.site
        snapshots, now = site.snapshot(), loop.clock.monotonic()
        size = sum(array.nbytes for each in snapshots.values() for array in each.belief.arrays.values())
        sparing = (size + _BYTES_AN_ASSET * (len(snapshots) - 1)) / _BYTES_A_SECOND
        self._due = now + (self._seconds or min(max(sparing, _USUAL_SECONDS), _LONGEST_SECONDS))
        self._earliest, self._step = now + sparing / _SOONER_FOR_AN_ALARM * (len(snapshots) > 1), site.step
        next_step_in = loop.pacer.remaining() if loop.pacer.period else site.step_seconds
        self._worker.submit(partial(self._store, Checkpoint(snapshots, loop.clock.moment(), next_step_in, final)))

    def _store(self, checkpoint: Checkpoint) -> None:
        try:
            with suppress(OSError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, checkpoint.to_bytes())
            sync(self._path.parent)
        except (InputError, OSError) as error:
            self._failure = str(error)
        else:
            self._failure = None
