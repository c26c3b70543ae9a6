"""`replay`: a bundle and its baselines over held-out logs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from edgesched.bundle import Bundle
from edgesched.errors import InputError
from edgesched.model import Model
from edgesched_models.recordings import Log, LogOptions, Logs, Tape, read_tapes
from edgesched_models.recordings.options import log_list
from edgesched_sim.sensor_faults import parse_fault
from edgesched_train.replay.labelled import labelled_variables, replay_labelled, require_labels
from edgesched_train.replay.numbers.excursions import Limits, given_bands
from edgesched_train.replay.numbers.judging import replay_numbers
from edgesched_train.replay.results import Replay
from edgesched_train.replay.trial import Trial
from edgesched_train.replay.unlabelled import as_logged, replay_unlabelled
from edgesched_train.reports.page_path import check_page_path


def replay(
    bundle: Bundle | str | Path,
    logs: Logs,
    *,
    policies: Sequence[str] | None = None,
    faults: Sequence[str] = (),
    training: Logs = (),
    above: Limits = None,
    below: Limits = None,
    seed: int = 0,
    report: str | Path | None = None,
    force: bool = False,
    progress: bool = False,
    tell: Callable[[str], object] = lambda message: None,
    **log_options: Any,
) -> Replay:
    """Each keyword is the `replay` option of the same name. `tell` is given the account of the logs."""
    bundle = bundle if isinstance(bundle, Bundle) else Bundle.load(bundle)
    model, options = bundle.model, LogOptions(**log_options)
    if report is not None:
        check_page_path(report, force=force)
    injected = [parse_fault(text, model) for text in faults]
    bands = given_bands(model, above, below)
    tapes = read_tapes(logs, model, options, tell=tell)
    if model.numbers:
        trial = Trial(bundle, tapes, injected, options.asset is not None, seed, progress)
        return replay_numbers(trial, policies, bands, report)
    if not labelled_variables(tapes) and options.labels is None and not log_list(training):
        if any(tape.recording.sparse for tape in tapes):
            bundle, tapes = as_logged(bundle, tapes)
        trial = Trial(bundle, tapes, injected, options.asset is not None, seed, progress)
        return replay_unlabelled(trial, policies, report)
    require_labels(model, tapes)
    learned = _training_tapes(log_list(training), log_list(logs), model, options, tell)
    trial = Trial(bundle, tapes, injected, options.asset is not None, seed, progress)
    return replay_labelled(trial, policies, learned, report)


def _training_tapes(
    training: list[Log], replayed: list[Log], model: Model, options: LogOptions, tell: Callable[[str], object]
) -> list[Tape]:
    """Whole logs or, of those that are also replayed, the part that is not."""
    if not training:
        return []
    whole = replace(options, since=None, until=None, only_assets=None)
    if not any(_is_same(log, other) for log in training for other in replayed):
        return read_tapes(training, model, whole, tell=tell)
    if options.since is not None:
        return read_tapes(training, model, replace(whole, until=options.since), tell=tell)
    if options.until is not None:
        return read_tapes(training, model, replace(whole, since=options.until), tell=tell)
    played = {tape.recording.asset for tape in read_tapes(replayed, model, options)}
    if others := [tape for tape in read_tapes(training, model, whole) if tape.recording.asset not in played]:
        return others
    raise InputError("--training: names a log that is also replayed. Hold a part out with --from or --only-assets.")


def _is_same(log: Log, other: Log) -> bool:
    if isinstance(log, str | Path) and isinstance(other, str | Path):
        return Path(log).resolve() == Path(other).resolve()
    return log is other
