"""Carrying on after a restart, without claiming to know more, or to own more, than is so."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from edgesched.errors import InputError
from edgesched.gateway.clock import Moment
from edgesched.gateway.recovery.checkpoint import Checkpoint
from edgesched.gateway.recovery.handover import BELIEF_RESET, hand_over, restore
from edgesched.gateway.recovery.logged import RealLogs
from edgesched.gateway.recovery.rebuilding import as_logged
from edgesched.gateway.stepper import News
from edgesched.site import Site
from edgesched.step.snapshots import Snapshot

RESTART = "restart"
# So that a start is quick even if checkpoints failed for weeks. Beyond this the log's own probabilities are taken.
_MOST_REPLAYED, _ASSETS_AS_DEAR_AS_A_STEP = 10_000, 500
_LOOSENED = "is kept, but made less sure."


@dataclass(frozen=True)
class Start:
    """How a run begins."""

    news: News = field(default_factory=News)
    notes: tuple[str, ...] = ()  # for the operator
    due: float | None = None  # the monotonic time of the first step; None is at once


def forfeit_balance(site: Site) -> None:
    """Empty the balance, and let the coming step earn nothing, since the run before may have spent that too."""
    site.balance = -(site.budget or 0.0)


def resume(site: Site, path: Path, log_folder: Path | None, period: float, now: Moment) -> Start:
    """Bring a fresh site up to `now`, from the checkpoint at `path` and the log that followed it."""
    logs = RealLogs(log_folder)
    try:
        checkpoint = Checkpoint.load(path, site)
    except InputError as error:
        return _resume_from_log(site, logs, str(error).rstrip("."), had_checkpoint=os.path.exists(path))
    is_clean = checkpoint.final and not logs.begin_after(checkpoint.step)  # a later run may have failed to save one
    news, notes = hand_over(site, checkpoint.snapshots) if is_clean else _catch_up(site, checkpoint, logs)
    flags: tuple[str, ...] = (RESTART,) if is_clean else (RESTART, "unclean_stop")
    # After a crash the balance may have been spent, and the log need not show it.
    balance, due = max(site.balance, 0.0) if is_clean else 0.0, None
    if (elapsed := now.seconds_since(checkpoint.saved)) is None:
        site.lose_track()
        flags, note = (*flags, BELIEF_RESET), f"The time since {path} was saved is unknown. The belief {_LOOSENED}"
    else:
        # The old grid of steps is kept, so that restarting never yields more steps than the period allows.
        length = period or site.step_seconds
        wait = min(checkpoint.next_step_in, length) - elapsed
        passed = max(0, math.ceil(-wait / length))
        missed = max(0, checkpoint.step + passed - site.step)
        site.skip(missed)
        due, note = (
            now.monotonic + wait + passed * length,
            f"Resumed from {path}, predicting across {missed:,} missed steps.",
        )
    # Off the old grid, the coming step may fall in a period whose income has been drawn already.
    site.balance = balance - ((site.budget or 0.0) if due is None or not period else 0.0)
    return Start(replace(news, flags=flags), (note, *notes), due)


def _resume_from_log(site: Site, logs: RealLogs, reason: str, *, had_checkpoint: bool) -> Start:
    step, logged = logs.last_step(), logs.latest(site)
    if not (step or had_checkpoint):
        return Start()
    news, notes = hand_over(site, _at(step, logged or site.snapshot()))
    site.lose_track()
    forfeit_balance(site)
    flags = (RESTART, BELIEF_RESET, "checkpoint_lost")
    source = f"The belief in the log's last lines {_LOOSENED}" if logged else "Nor is there a log, so it starts afresh."
    return Start(replace(news, flags=flags), (f"No checkpoint to use: {reason}. {source}", *notes))


def _catch_up(site: Site, checkpoint: Checkpoint, logs: RealLogs) -> tuple[News, list[str]]:
    """Hand over the checkpoint, with what was logged after it."""
    known, last_step = dict(checkpoint.snapshots), logs.last_step()
    if last_step <= checkpoint.step:
        return hand_over(site, known)
    logged, reset = logs.latest(site, after=checkpoint.step), []
    if (last_step - checkpoint.step) * (1 + len(site.assets) // _ASSETS_AS_DEAR_AS_A_STEP) <= _MOST_REPLAYED:
        reset = restore(site, known)
        logs.replay(site, last_step)
        for asset, snapshot in site.snapshot().items():
            if asset in known or asset in logged:
                before = known[asset].alarms if asset in known else {}
                kept = {
                    name: replace(each, unseen=snapshot.alarms.get(name, each).unseen) for name, each in before.items()
                }
                unheard = known[asset].unheard if asset in known else 0  # the replay's own requests were never made
                known[asset] = replace(snapshot, alarms=snapshot.alarms | kept, unheard=unheard)
    else:
        known |= {asset: replace(known.get(asset, each), belief=each.belief) for asset, each in logged.items()}
    known |= {asset: as_logged(each, known.get(asset, each)) for asset, each in logged.items()}
    news, notes = hand_over(site, _at(last_step, known))
    news.add(News(by_asset=dict.fromkeys(reset, (BELIEF_RESET,))))
    return news, notes


def _at(step: int, snapshots: Mapping[str, Snapshot]) -> dict[str, Snapshot]:
    return {asset: replace(each, step=step) for asset, each in snapshots.items()}
