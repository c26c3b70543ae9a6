"""The page of a replay without labels."""

from pathlib import Path

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from edgesched_models.recordings.recording import DAY
from edgesched_train.replay.playback import Playback
from edgesched_train.replay.raised import places_by_asset
from edgesched_train.replay.trial import Trial
from edgesched_train.replay.unlabelled import MOST_SHOWN, UnlabelledReplay
from edgesched_train.reports.page import Page
from edgesched_train.reports.timeline import BLUE, GREY, PALE, Timeline

_MOST_PANELS = 8


def write_report(path: str | Path, trial: Trial, result: UnlabelledReplay, reference: Playback | None) -> None:
    """`reference` read every sensor, if the logs allow that."""
    page = Page(f"Replay of {Path(trial.bundle.origin).name}")
    page.verdict(result.recommendation.reason)
    for line in (*result.recommendation.findings, *map(str, result.detections)):
        page.text(line)
    page.table(result.summary(), marked="bundle")
    page.text(result.description)
    if result.assets == 1:
        _beliefs(page, trial, reference)
    elif result.raised:
        _site_alarms(page, trial, result, reference)
    for title, rows in result.tables().items():
        page.heading(title)
        page.table(rows, marked="bundle")
    page.heading("What was read")
    page.code("\n".join([result.read, *result.notes]))
    page.save(path)


def _beliefs(page: Page, trial: Trial, reference: Playback | None) -> None:
    model = trial.bundle.model
    page.heading("Alarms and beliefs over time")
    page.text("Blue: the bundle." + " Grey: reading every sensor in every step." * bool(reference) + " Red: a flag.")
    titles = [f"alarm {each.name}" for each in model.alarms]
    titles += [f"{variable.name} = {value}" for variable in model.variables for value in variable.values]
    own, every = (np.hstack([each.alarms, each.marginals]) for each in (trial.own, reference or trial.own))
    # Every alarm, and then the values whose probability varies most.
    worth = np.append(np.ones(len(model.alarms)), every[:, len(model.alarms) :].var(axis=0))
    shown, timeline = np.sort(np.argsort(-worth, kind="stable")[:_MOST_PANELS]), Timeline(trial.tapes)
    with page.chart("Alarms and beliefs over time", 1.8 + 0.9 * len(shown)) as figure:
        panels = list(figure.subplots(len(shown) + 1, sharex=True))
        for column, axes in zip(shown, panels, strict=False):
            if reference:
                axes.fill_between(timeline.edges, timeline.means(every[:, column]), color=PALE, step="post")
            axes.plot(timeline.edges, timeline.means(own[:, column]), color=BLUE, linewidth=0.9, drawstyle="steps-post")
            axes.set(title=titles[column], ylim=(-0.04, 1.04), yticks=[0, 1])
        timeline.spending(panels[-1], trial.own) if reference else panels.pop().remove()
        timeline.dress(panels)
        panels[-1].tick_params(labelbottom=True)


def _site_alarms(page: Page, trial: Trial, result: UnlabelledReplay, reference: Playback | None) -> None:
    """A line for each asset that raised an alarm, on one clock."""
    assets, places = (
        list(dict.fromkeys(each.asset for each in result.raised[:MOST_SHOWN])),
        places_by_asset(trial.tapes),
    )
    firsts = np.cumsum([0, *map(len, trial.tapes)])
    is_dated = all(tape.recording.local_times is not None for tape in trial.tapes)
    page.heading("When each asset was in alarm")
    page.text("Blue: the bundle." + " Grey: reading every sensor in every step." * bool(reference))
    with page.chart("When each asset was in alarm", 0.9 + 0.28 * len(assets)) as figure:
        axes = figure.subplots()
        for line, asset in enumerate(assets):
            for place in places[asset]:
                recording = trial.tapes[place].recording
                clock = np.asarray(recording.local_times) / DAY if is_dated else recording.steps
                axes.plot(clock[[0, -1]], [line, line], color=PALE, linewidth=0.5)
                for playback, colour, top in ((trial.own, BLUE, -0.4), (reference, GREY, 0.1)):
                    if playback:
                        raised = playback.alarms[firsts[place] : firsts[place + 1]].any(axis=1)
                        edges = np.flatnonzero(np.diff(raised, prepend=False, append=False))
                        begins, ends = clock.take(edges, mode="clip").reshape(-1, 2).T
                        spells = list(zip(begins, ends - begins, strict=True))
                        axes.broken_barh(spells, (line + top, 0.5 if top < 0 else 0.25), color=colour, linewidth=0.8)
        axes.set_yticks(range(len(assets)), list(map(str, assets)))
        axes.set(ylim=(len(assets) - 0.4, -0.6), xlabel="" if is_dated else "step")
        if is_dated:
            axes.xaxis.set_major_locator(locator := AutoDateLocator())  # type: ignore[no-untyped-call]
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
