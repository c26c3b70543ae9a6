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
from edgesched.gateway.loop import Loop, Notify, Output
from edgesched.gateway.recovery.checkpoint import Checkpoint, fingerprint
from edgesched.gateway.recovery.restart import forfeit_balance
from edgesched.gateway.totals import RunTotals
from edgesched.logs.housekeeping import sync
from edgesched.logs.lines import Step
from edgesched.storage.files import write_atomically
from edgesched.storage.worker import Worker

# Unless told otherwise, a large belief is saved less often, to spare the card. The log has the steps between.
_USUAL_SECONDS, _LONGEST_SECONDS = 60.0, 600.0
_BYTES_A_SECOND = 1000


def _lock_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.lock")


def check_replaceable(path: Path) -> None:
    """Refuse to save over some other file. A damaged checkpoint is known by its lock, and stops no restart."""
    if os.path.isdir(path):
        raise InputError(f"{path}: is a folder. Give --checkpoint a file name.")
    if os.path.exists(path) and not os.path.exists(_lock_of(path)):
        try:
            Checkpoint.load(path)
        except ValueError:
            raise InputError(f"{path}: exists, and is not a checkpoint. Give --checkpoint another name.") from None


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
    def __init__(self, path: Path, seconds: float | None, loop: Loop, totals: RunTotals, notify: Notify) -> None:
        self._path, self._seconds, self._loop, self._totals, self._notify = path, seconds, loop, totals, notify
        self._worker = Worker("checkpoint")
        self._model: str | None = None
        self._alarms: tuple[str, ...] = ()

    def begin(self, bundle: Bundle, header: dict[str, Any]) -> None:
        is_first = self._model is None
        self._model, self._run = fingerprint(bundle.model), header["run"]
        self._save()
        # Until the disk says that a run is under way, each restart would find the same balance to spend.
        if is_first and (not self._worker.wait() or "checkpoint" in self._totals.problems):
            forfeit_balance(self._loop.stepper.scheduler)

    def write(self, step: Step) -> None:
        if (self._loop.clock.monotonic() >= self._due or step.alarms != self._alarms) and not self._worker.backlog:
            self._save()

    def close(self) -> None:
        if self._model is not None:
            self._save(final=self._loop.requests.stop or not self._loop.steps_left)
        self._worker.close()

    def _save(self, *, final: bool = False) -> None:
        loop = self._loop
        snapshot = loop.stepper.scheduler.snapshot()
        size = sum(each.nbytes for each in snapshot.belief.arrays.values())
        seconds = self._seconds or min(max(size / _BYTES_A_SECOND, _USUAL_SECONDS), _LONGEST_SECONDS)
        self._due, self._alarms = loop.clock.monotonic() + seconds, loop.stepper.raised
        checkpoint = Checkpoint(
            model=str(self._model),
            run=self._run,
            snapshot=snapshot,
            alarms=self._alarms,
            saved=loop.clock.moment(),
            next_step_in=loop.pacer.remaining() if loop.pacer.period else loop.stepper.scheduler.model.step_seconds,
            final=final,
        )
        self._worker.submit(partial(self._store, checkpoint))

    def _store(self, checkpoint: Checkpoint) -> None:
        try:
            with suppress(OSError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, checkpoint.to_bytes())
            sync(self._path.parent)
        except (InputError, OSError) as error:
            if "checkpoint" not in self._totals.problems:
                self._notify(f"ALARM: checkpoints are failing ({str(error).rstrip('.')}). The loop goes on.")
            self._totals.problems["checkpoint"] = str(error)
        else:
            self._totals.problems.pop("checkpoint", None)
