"""Judging a trial whose logs have no true states. Reading every sensor in every step stands in for them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from edgesched.arrays import Floats
from edgesched.bundle import Bundle
from edgesched_models.recordings import Tape
from edgesched_models.recordings.account import some
from edgesched_models.recordings.recording import DAY
from edgesched_train.baselines import Baseline
from edgesched_train.evaluation.intervals import Measurement
from edgesched_train.replay.blocks import Blocks
from edgesched_train.replay.detection import detect
from edgesched_train.replay.entries import make_entries
from edgesched_train.replay.events import KnownRows
from edgesched_train.replay.playback import Playback
from edgesched_train.replay.raised import Raised, find_raised, find_rises, in_words, lasting, places_by_asset
from edgesched_train.replay.results import Columns, Replay, figure_table
from edgesched_train.replay.trial import Trial
from edgesched_train.replay.verdict import Recommendation

_ROWS_A_BLOCK = 500
_USUAL_POLICIES = ("round_robin", "no_reads")  # the others are slow to tune, and with no labels none can be chosen
MOST_SHOWN = 20  # alarms of assets
_COLUMNS: Columns = {
    "agreement": ("agreement with all sensors", ".1%"),
    "alarms_a_day": ("alarms a day", ".2g"),
    "time_in_alarm": ("time in alarm", ".1%"),
    "cost": ("cost a step", ".3g"),
}
_ALARM_COLUMNS: Columns = {
    "alarms_a_day": _COLUMNS["alarms_a_day"],
    "time_in_alarm": _COLUMNS["time_in_alarm"],
    "alarm_agreement": ("agreement", ".1%"),
    "alarms_missed": ("all sensors' alarms missed", ".0%"),
    "alarm_delay": ("steps behind them", ".1f"),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class UnlabelledReplay(Replay):
    alarms: list[str]
    raised: list[Raised]  # by the bundle
    assets: int

    @property
    def _particulars(self) -> str:
        return ", with no labels." + " Alarms and costs are for one asset." * (self.assets > 1)

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {"assets": self.assets, "raised": [asdict(each) for each in self.raised]}

    def summary(self) -> list[list[str]]:
        return figure_table(self.policies, _COLUMNS)

    def tables(self) -> dict[str, list[list[str]]]:
        tables = {
            f"Alarm {name}": figure_table(
                self.policies, {f"{key}:{name}": each for key, each in _ALARM_COLUMNS.items()}
            )
            for name in self.alarms
        }
        if not self.raised:
            return tables
        rows = [
            [
                each.asset or "",
                each.alarm,
                each.shown_by or "",
                each.first,
                f"{each.times:,}",
                f"{each.time_in_alarm:.1%}",
                each.stands_since or "cleared",
            ]
            for each in self.raised[:MOST_SHOWN]
        ]
        header = ["asset", "alarm", "shown by", "first raised", "times", "time in alarm", "stands since"]
        filled = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
        more = f" ({MOST_SHOWN} of {len(self.raised):,}; --json has all)" * (len(self.raised) > MOST_SHOWN)
        return {f"The bundle's alarms{more}": list(map(list, zip(*filled, strict=True)))} | tables


def as_logged(bundle: Bundle, tapes: list[Tape]) -> tuple[Bundle, list[Tape]]:
    """For a gateway's own sparse logs: a bundle that takes just the readings that are there, and misses no other."""

    def latest(tape: Tape) -> Tape:
        rows = np.arange(len(tape))
        samples = {
            name: np.maximum.accumulate(np.where(each == each, rows, -1)) for name, each in tape.readings.items()
        }
        return replace(tape, samples=samples)

    every = make_entries(bundle.contents, ["all_sensors"], 0, False)["all_sensors"]
    contents = replace(bundle.contents, policy=every.spec, choices=every.choices)  # type: ignore[arg-type]
    return replace(bundle, contents=contents), list(map(latest, tapes))


def replay_unlabelled(trial: Trial, policies: Sequence[str] | None, report: str | Path | None) -> UnlabelledReplay:
    model, is_sparse = trial.bundle.model, any(tape.recording.sparse for tape in trial.tapes)
    blocks = Blocks(trial.rows, trial.rows // _ROWS_A_BLOCK, trial.seed)
    entries: dict[str, Baseline] = {}
    if not is_sparse:
        names = _USUAL_POLICIES if policies is None else policies
        entries = make_entries(trial.bundle.contents, [*names, "all_sensors"], trial.seed, trial.progress)
    reference = trial.play("all_sensors", entries.pop("all_sensors")) if entries else None
    figures, reads = {}, {}
    for name, playback in (*trial.playbacks(entries), *([("all_sensors", reference)] if reference else [])):
        figures[name] = {key: blocks.estimate(each) for key, each in _sums(trial, blocks, playback, reference).items()}
        reads[name] = dict(playback.reads.most_common()) if reference else {}
    raised = find_raised(model, trial.tapes, trial.own)
    assets = len(places_by_asset(trial.tapes))
    result = UnlabelledReplay(
        policies=figures,
        reads=reads,
        recommendation=_summary(trial, figures["bundle"], raised, assets, reference),
        raised=raised,
        assets=assets,
        detections=[detect(fault, trial.tapes, trial.own, trial.clean, []) for fault in trial.faults],
        alarms=[each.name for each in model.alarms],
        blocks=blocks.count,
        **trial.facts(),
    )
    if report is not None:
        from edgesched_train.reports.unlabelled import write_report  # matplotlib is slow to import

        write_report(report, trial, result, reference)
    return result


def _sums(trial: Trial, blocks: Blocks, playback: Playback, reference: Playback | None) -> dict[str, Floats]:
    model, rows = trial.bundle.model, np.arange(trial.rows)
    known, raised = KnownRows.of(trial.tapes, rows), playback.alarms
    rises = find_rises(trial.tapes, playback)
    days = blocks.mean(rows, np.where(known.breaks, 1, _logged_gaps(trial)) * model.step_seconds / DAY)[0]

    def a_day(counts: Floats) -> Floats:
        return np.array([blocks.mean(rows, counts)[0], days])

    sums = {"alarms_a_day": a_day(rises.sum(axis=1)), "time_in_alarm": blocks.mean(rows, raised.sum(axis=1) > 0)}
    for index, alarm in enumerate(model.alarms):
        sums[f"alarms_a_day:{alarm.name}"] = a_day(rises[:, index])
        sums[f"time_in_alarm:{alarm.name}"] = blocks.mean(rows, raised[:, index])
        if reference:
            sums[f"alarm_agreement:{alarm.name}"] = blocks.mean(rows, raised[:, index] == reference.alarms[:, index])
            sums |= known.alarm_sums(blocks, alarm.name, reference.alarms[:, index], raised[:, index])
    if reference:
        ends = np.cumsum([len(each.values) for each in model.variables])[:-1]
        own, every = (
            [part.argmax(axis=1) for part in np.split(each.marginals, ends, axis=1)] for each in (playback, reference)
        )
        counted = list(trial.bundle.contents.objective.focus or range(len(own)))
        sums["agreement"] = blocks.mean(rows, np.equal(own, every)[counted].mean(axis=0))
        sums["cost"] = blocks.mean(rows, playback.costs)
    return sums


def _logged_gaps(trial: Trial) -> Floats:
    """[row]: the steps that it stands for. An outage is not time in which an alarm could have been raised."""
    gaps = np.concatenate([tape.gaps for tape in trial.tapes])
    return np.where(gaps <= 50 * np.median(gaps), gaps, 1.0)


def _summary(
    trial: Trial, own: dict[str, Measurement], raised: list[Raised], assets: int, reference: Playback | None
) -> Recommendation:
    reason, *findings = in_words(raised, assets, own["alarms_a_day"].mean * assets)
    if reference:
        every = find_raised(trial.bundle.model, trial.tapes, reference)
        caught = {(each.asset, each.alarm) for each in raised if each.stands_since}
        if missed := [each.name for each in lasting(every) if (each.asset, each.alarm) not in caught]:
            findings.append(f"Reading every sensor would also leave alarms standing: {some(missed)}.")
        findings += [
            f"The bundle agreed with reading every sensor in {own['agreement'].mean:.1%} of the steps.",
            "The logs have no true states, so this cannot say whether the model is right. Give any with --labels.",
        ]
    else:
        findings.append(
            "These logs hold only what a gateway chose to read. To compare policies, replay a shadow run's logs."
        )
    if trial.own.flagged("misfit:").any():
        findings.append("Some readings did not fit the model: see `edgesched check`.")
    reason = reason if trial.bundle.model.alarms else "The model has no alarms."
    return Recommendation("not_compared", "bundle", reason, None, tuple(findings))
