"""The page of a replay without labels."""

from pathlib import Path

import numpy as np

from edgesched_train.replay.playback import Playback
from edgesched_train.replay.trial import Trial
from edgesched_train.replay.unlabelled import UnlabelledReplay
from edgesched_train.reports.page import Page
from edgesched_train.reports.timeline import BLUE, PALE, Timeline

_MOST_PANELS = 8


def write_report(path: str | Path, trial: Trial, result: UnlabelledReplay, reference: Playback | None) -> None:
    """`reference` read every sensor, if the logs allow that."""
    page, model = Page(f"Replay of {Path(trial.bundle.origin).name}"), trial.bundle.model
    page.verdict(result.recommendation.reason)
    for line in (*result.recommendation.findings, *map(str, result.detections)):
        page.text(line)
    page.table(result.summary(), marked="bundle")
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
    page.text(result.description)
    for title, rows in result.tables().items():
        page.heading(title)
        page.table(rows, marked="bundle")
    page.heading("What was read")
    page.code("\n".join([result.read, *result.notes]))
    page.save(path)
