"""Judging a trial against the true states."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from edgesched.errors import InputError
from edgesched.model import Model
from edgesched.policies import Network, Timer
from edgesched_models.recordings import Tape
from edgesched_train.replay.detection import detect
from edgesched_train.replay.entries import export_command, make_entries
from edgesched_train.replay.figures import Scorecard
from edgesched_train.replay.playback import Playback
from edgesched_train.replay.results import LabelledReplay
from edgesched_train.replay.standings import CLASSIFIERS, TIMERS, Standings
from edgesched_train.replay.trial import WITHOUT_FAULT, Trial
from edgesched_train.replay.verdict import recommend


def labelled_variables(tapes: list[Tape]) -> list[int]:
    found: list[int] = np.flatnonzero(np.any([(tape.labels >= 0).any(axis=0) for tape in tapes], axis=0)).tolist()
    return found


def require_labels(model: Model, tapes: list[Tape]) -> None:
    if not labelled_variables(tapes):
        raise InputError(
            f"{tapes[0].source}: has no column of true states named {' or '.join(list(model.variable_index)[:8])}, "
            "or it is empty. Add one, or give the states in another file with --labels."
        )


def replay_labelled(
    trial: Trial, policies: Sequence[str] | None, training: list[Tape], report: str | Path | None
) -> LabelledReplay:
    """With `training` tapes, classifiers are fitted to them and played too."""
    bundle, contents, labelled = trial.bundle, trial.bundle.contents, labelled_variables(trial.tapes)
    variables = [variable for variable in labelled if variable in contents.objective.focus] or labelled
    names = policies and [name for name in policies if not (training and name in CLASSIFIERS)]
    entries = make_entries(contents, names, trial.seed, trial.progress)
    card, sums, reads, figures = Scorecard(bundle.model, variables, trial.tapes, trial.seed), {}, {}, {}
    for name, playback in chain(trial.playbacks(entries), _classifiers(trial, training, variables)):
        sums[name], reads[name] = card.sums(playback), dict(playback.reads.most_common())
        figures[name] = {key: card.blocks.estimate(each) for key, each in sums[name].items()}
        figures[name] |= card.slow_delays(playback)

    table = Standings(
        figures={name: own for name, own in figures.items() if name != WITHOUT_FAULT},
        margin=lambda name, other, figure: card.blocks.estimate(sums[name][figure], sums[other][figure]).ci95,
        events=int(sums["bundle"]["events_caught"][1].sum()),
        budget=contents.choices.budget,
        kind=contents.training.get("policy")
        or {Network: "network", Timer: "timer"}.get(type(contents.policy), "greedy"),
        command=lambda name: export_command(bundle, name, trial.seed),
    )
    recommendation = recommend(table)
    simple = table.most_accurate(name for name in table.affordable() if name in (*TIMERS, *CLASSIFIERS))
    leading = ("bundle", recommendation.policy, simple, "all_sensors", "no_reads")
    scored = [truth.values for truth in card.scored]
    result = LabelledReplay(
        policies=figures,
        reads=reads,
        recommendation=recommendation,
        leading=[name for name in dict.fromkeys(leading) if name in figures],
        confusion=_confusion(card, trial.own),
        detections=[detect(fault, trial.tapes, trial.own, trial.clean, scored) for fault in trial.faults],
        variables=[truth.variable.name for truth in card.scored],
        labelled_rows=max(len(truth.rows) for truth in card.scored),
        events=table.events,
        blocks=card.blocks.count,
        **trial.facts(),
    )
    if report is not None:
        from edgesched_train.reports.replay import write_report  # matplotlib is slow to import

        write_report(report, trial, result, card.scored)
    return result


def _classifiers(trial: Trial, training: list[Tape], variables: list[int]) -> Iterator[tuple[str, Playback]]:
    """They may use the sensors that the bundle may, and spend its budget or else what it spent."""
    if not training:
        return
    from edgesched_train.replay.classifiers import fit_classifiers  # scikit-learn is slow to import

    model, choices = trial.bundle.model, trial.bundle.contents.choices
    usable = sorted({*chain(*choices.subsets), *model.schedule.always, *model.schedule.passive})
    for name, each in fit_classifiers(model, training, variables, [model.sensors[at] for at in usable]).items():
        yield name, each.play(trial.tapes, choices.budget or float(trial.own.costs.mean()))


def _confusion(card: Scorecard, playback: Playback) -> dict[str, dict[str, dict[str, int]]]:
    return {
        truth.variable.name: {
            str(value): dict(zip(map(str, truth.variable.values), row, strict=True))
            for value, row in zip(truth.variable.values, truth.confusion(playback).tolist(), strict=True)
        }
        for truth in card.scored
    }
