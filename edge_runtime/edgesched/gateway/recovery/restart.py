"""Carrying on after a restart or a reload, without claiming to know more, or to own more, than is so."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from operator import itemgetter
from pathlib import Path

from edgesched.errors import InputError
from edgesched.gateway.clock import Moment
from edgesched.gateway.recovery.checkpoint import Checkpoint, fingerprint
from edgesched.gateway.stepper import BELIEF_RESET, RESTART, UNASKED, WARMING
from edgesched.logs.lines import SIMULATED
from edgesched.logs.names import log_files
from edgesched.logs.reader import Entry, Log
from edgesched.scheduler import Scheduler

_FILES_SEARCHED = 50
_MOST_REPLAYED = 10_000  # steps, so that a start is quick even if checkpoints failed for weeks
_LAST_STEP = 1 << 61
_LONG_RUN = "Starting from the model's long-run distribution."


@dataclass(frozen=True)
class Start:
    """How a run begins."""

    news: str | None = None
    flags: tuple[str, ...] = ()
    alarms: tuple[str, ...] = ()
    due: float | None = None  # the monotonic time of the first step; None is at once


def _set_balance(scheduler: Scheduler, balance: float) -> None:
    scheduler.restore(replace(scheduler.snapshot(), balance=balance))


def forfeit_balance(scheduler: Scheduler) -> None:
    """Empty the balance, and let the coming step earn nothing, since the run before may have spent that too."""
    _set_balance(scheduler, -scheduler.rules.income)


def start_blind(scheduler: Scheduler, step: int) -> None:
    """Go on from `step`, knowing nothing of the state or of what has been spent."""
    scheduler.restore(replace(scheduler.snapshot(), step=step))
    scheduler.lose_track()
    forfeit_balance(scheduler)


def _real_logs(folder: Path | None) -> Iterator[tuple[Path, Entry, Entry]]:
    """The latest files that were not simulated, newest first, each with its header and first step."""
    with suppress(OSError):
        for path in islice(reversed(log_files(folder) if folder else []), _FILES_SEARCHED):
            with suppress(InputError):
                for header, first in islice(Log([path]), 1):
                    if header.get("source") != SIMULATED:
                        yield path, header, first


def _last_logged(folder: Path | None) -> tuple[int, tuple[str, ...]] | None:
    """The number of the last real step in the log, and the alarms that stood raised in it."""
    with suppress(InputError):
        for path, _, _ in _real_logs(folder):
            last = max((entry for _, entry in Log([path])), key=itemgetter("step"))
            alarms = last["alarms"] if isinstance(last.get("alarms"), list) else []
            return min(max(0, last["step"]), _LAST_STEP), tuple(map(str, alarms))
    return None


def _catch_up(scheduler: Scheduler, run: str, folder: Path | None, last_step: int) -> None:
    """Apply the readings that were logged after the checkpoint, by its `run` or by later ones that could save none."""
    files, since = [], max(scheduler.step, last_step - _MOST_REPLAYED)
    for path, header, first in _real_logs(folder):
        if header.get("run") != run and header.get("bundle_sha256") != scheduler.bundle.sha256:
            break
        files.append(path)
        if first["step"] <= since + 1:
            break
    with suppress(ValueError, TypeError, LookupError, OverflowError):  # a line that was damaged and yet is JSON
        for _, entry in Log(files[::-1]):
            if max(since, scheduler.step) < entry["step"] <= last_step:
                _replay(scheduler, entry)
    scheduler.skip(last_step - scheduler.step)


def _replay(scheduler: Scheduler, entry: Entry) -> None:
    names = entry["seen"] if "seen" in entry else list(entry["readings"])
    believed = [name for name in names if not {UNASKED + name, WARMING + name} & set(entry["flags"])]
    scheduler.skip(entry["step"] - scheduler.step - 1)
    if BELIEF_RESET in entry["flags"]:
        scheduler.lose_track()
    scheduler.choose(entry["control"])
    scheduler.unanswered()  # so that no sensor is blamed, should the policy now choose otherwise
    scheduler.observe({name: entry["readings"][name] for name in believed})


def resume(scheduler: Scheduler, path: Path, log_folder: Path | None, period: float, now: Moment) -> Start:
    """Bring a fresh scheduler up to `now`, from the checkpoint at `path` and the log that followed it."""
    try:
        checkpoint = Checkpoint.load(path)
        if checkpoint.model != fingerprint(scheduler.model):
            raise ValueError(f"{path} is from another model")
        scheduler.restore(checkpoint.snapshot)
    except ValueError as error:
        last = _last_logged(log_folder)
        if last is None and not os.path.exists(path):
            return Start()
        step, alarms = last or (0, ())
        start_blind(scheduler, step)
        return Start(f"No checkpoint to use: {str(error).rstrip('.')}. {_LONG_RUN}", (RESTART, BELIEF_RESET), alarms)

    # A later run may have been unable to replace the checkpoint.
    is_stale = any(first["step"] > scheduler.step for _, _, first in islice(_real_logs(log_folder), 1))
    is_clean = checkpoint.final and not is_stale
    flags: tuple[str, ...] = (RESTART,) if is_clean else (RESTART, "unclean_stop")
    alarms = checkpoint.alarms
    if not is_clean and (last := _last_logged(log_folder)) and last[0] > scheduler.step:
        step, alarms = last
        _catch_up(scheduler, checkpoint.run, log_folder, step)
    elapsed = now.seconds_since(checkpoint.saved)
    due = None
    if elapsed is None:
        scheduler.lose_track()
        flags += (BELIEF_RESET,)
        news = f"The time since {path} was saved is unknown. {_LONG_RUN}"
    else:
        # The old grid of steps is kept, so that restarting never yields more steps than the period allows.
        length = period or scheduler.model.step_seconds
        wait = min(checkpoint.next_step_in, length) - elapsed
        passed = max(0, math.ceil(-wait / length))
        missed = max(0, checkpoint.snapshot.step + passed - scheduler.step)
        scheduler.skip(missed)
        due = now.monotonic + wait + passed * length
        news = f"Resumed from {path}, predicting across {missed:,} missed steps."
    # After a crash the balance may have been spent, and the log need not show it. Off the old grid,
    # the coming step may fall in a period whose income has been drawn already.
    balance = max(scheduler.balance, 0.0) if is_clean else 0.0
    _set_balance(scheduler, balance - (scheduler.rules.income if due is None or not period else 0.0))
    return Start(news, flags, alarms, due)
