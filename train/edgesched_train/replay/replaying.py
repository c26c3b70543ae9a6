"""`replay`: a bundle and its baselines over held-out logs."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from edgesched.bundle import Blueprint, Bundle
from edgesched.errors import InputError, unknown_name
from edgesched.policies import Timer
from edgesched.policies.rules import Choices
from edgesched.scheduler import Scheduler
from edgesched.storage.files import check_named
from edgesched_models.recordings import LogOptions, Logs, Tape, read_tapes
from edgesched_sim.sensor_faults import Fault, parse_fault
from edgesched_train.baselines import Baseline, baselines_for
from edgesched_train.progress import progress_bar
from edgesched_train.replay.faults import first_row, inject
from edgesched_train.replay.figures import Scorecard
from edgesched_train.replay.playback import Playback, play
from edgesched_train.replay.recommendation import recommend
from edgesched_train.replay.results import Detection, Replay

_WITHOUT_FAULT = "bundle_without_fault"


def replay(
    bundle: Bundle | str | Path,
    logs: Logs,
    *,
    policies: Sequence[str] | None = None,
    faults: Sequence[str] = (),
    seed: int = 0,
    report: str | Path | None = None,
    progress: bool = False,
    tell: Callable[[str], object] = lambda message: None,
    **log_options: Any,
) -> Replay:
    """Each keyword is the `replay` option of the same name."""
    bundle = bundle if isinstance(bundle, Bundle) else Bundle.load(bundle)
    contents, model = bundle.contents, bundle.model
    if report is not None:
        check_named(Path(report), "a report", ".html", ".htm")  # else it could be one of the logs
    injected = [parse_fault(text, model) for text in faults]
    tapes = read_tapes(logs, model, LogOptions(**log_options), tell=tell)
    labelled = np.flatnonzero(np.any([(tape.labels >= 0).any(axis=0) for tape in tapes], axis=0)).tolist()
    if not labelled:
        names = " or ".join(list(model.variable_index)[:8])
        raise InputError(
            f"{tapes[0].source}: has no column of true states named {names}. "
            "Add one, or give the states in another file with --labels."
        )
    variables = [variable for variable in labelled if variable in contents.objective.focus] or labelled
    tapes = [replace(tape, labels=tape.labels[:, variables]) for tape in tapes]
    recordings = [tape.recording for tape in tapes]
    if all((tape.labels < 0).all() for tape in tapes):
        raise InputError(f"{tapes[0].source}: no row has a true state. Fill them in, or give them with --labels.")
    entries, card = _entries(contents, policies, seed, progress), Scorecard(model, variables, tapes, seed)
    rows = sum(map(len, tapes))

    with threadpool_limits(1), progress_bar("replaying", rows * (len(entries) + bool(injected)), progress) as bar:

        def run(entry: Baseline, tapes: list[Tape]) -> list[Playback]:
            scheduler = Scheduler(bundle, policy=entry.spec, choices=entry.choices, seed=seed)
            return [play(scheduler, tape, bar.update) for tape in tapes]

        clean = own = run(entries["bundle"], tapes)
        if injected:
            injected = [replace(fault, sensor=fault.sensor or _most_read(clean, contents)) for fault in injected]
            for fault in injected:
                tapes = [inject(tape, fault, model.sensors[model.sensor_index[fault.sensor or ""]]) for tape in tapes]
            own = run(entries["bundle"], tapes)
        played = {"bundle": own, _WITHOUT_FAULT: clean} if injected else {"bundle": own}
        sums, reads = {}, {}
        for name in dict.fromkeys([*played, *entries]):
            playbacks = played.get(name) or run(entries[name], tapes)
            sums[name], reads[name] = card.sums(playbacks), dict(_reads(playbacks).most_common())

    result = Replay(
        policies={name: {key: card.estimate(each) for key, each in pairs.items()} for name, pairs in sums.items()},
        reads=reads,
        recommendation=recommend(bundle, entries, sums, card),
        detections=[_detection(fault, tapes, own, clean, card) for fault in injected],
        variables=[model.variables[each].name for each in variables],
        rows=rows,
        recordings=len(tapes),
        events=int(sums["bundle"]["events_caught"][1].sum()),
        blocks=card.blocks,
        notes=list(dict.fromkeys(f"{each.source}: {note}." for each in recordings for note in each.notes))
        + _flag_notes(clean),
    )
    if report is not None:
        from edgesched_train.reports.replay import write_report  # matplotlib is slow to import

        write_report(report, bundle, result, card, list(zip(tapes, own, strict=True)))
    return result


def _entries(contents: Blueprint, names: Sequence[str] | None, seed: int, progress: bool) -> dict[str, Baseline]:
    baselines = baselines_for(contents, seed)
    usual = ["bundle", "all_sensors", *baselines.names()]
    for name in names or ():
        if name not in (*usual, "timer", "greedy"):
            raise InputError(f"--policies: {unknown_name('policy', name, usual)}")
    wanted = usual if names is None else names
    entries = {"bundle": Baseline(contents.policy, contents.choices)}
    if "all_sensors" in wanted:
        entries["all_sensors"] = Baseline(Timer((0,)), Choices((tuple(range(len(contents.model.sensors))),)))
    return entries | baselines.make([name for name in dict.fromkeys(wanted) if name not in entries], progress)


def _flag_notes(playbacks: list[Playback]) -> list[str]:
    share = np.concatenate([each.flagged for each in playbacks]).mean()
    flags = dict.fromkeys(flag for each in playbacks for flag in each.flag_rows if flag != "degraded")
    return [f"The bundle flagged {share:.1%} of the steps: {', '.join(list(flags)[:8])}."] if flags else []


def _reads(playbacks: list[Playback]) -> Counter[str]:
    return sum((playback.reads for playback in playbacks), Counter[str]())


def _most_read(playbacks: list[Playback], contents: Blueprint) -> str:
    return max(contents.model.sensor_index, key=_reads(playbacks).__getitem__)


def _detection(
    fault: Fault, tapes: list[Tape], own: list[Playback], clean: list[Playback], card: Scorecard
) -> Detection:
    delays, confidences = [], []
    for tape, *playbacks in zip(tapes, own, clean, strict=True):
        start, raised = first_row(fault, tape), playbacks[0].flag_rows.get(f"{fault.kind}:{fault.sensor}", [])
        row = next((row for row in raised if row >= start), None)
        if row is not None:
            delays.append(tape.gaps[start + 1 : row + 1].sum())
            tops = [[each.marginals[row:, at.values].max(axis=1) for at in card.scored] for each in playbacks]
            confidences.append(np.mean(tops, axis=1))
    figures = [np.median(delays).item(), *np.hstack(confidences).mean(axis=1).tolist()] if delays else [None] * 3
    return Detection(fault.kind, fault.sensor or "", len(tapes), len(delays), *figures)
