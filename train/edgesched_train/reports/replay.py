"""A replay of labelled logs as one HTML page."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from edgesched.arrays import Floats
from edgesched_train.replay.figures import Truth
from edgesched_train.replay.results import LabelledReplay
from edgesched_train.replay.trial import Trial
from edgesched_train.reports.page import Page
from edgesched_train.reports.timeline import BLUE, GREY, PALE, RED, Timeline

_MOST_PANELS = 6  # a variable with more values is drawn as one map
_MOST_VARIABLES = 32
_EXPLANATIONS = {
    "States": "Accuracy is the share of steps in which the most probable value was the true one. Confidence is the "
    "probability that the filter gave to that value: it should be near the accuracy. Log loss is in nats, and lower "
    "is better. A step is flagged if a reading or a sensor was in doubt. all_sensors ignores the budget and the "
    "schedule.",
    "Events": "An event is a spell of any value but the usual one. It is caught if that value became the most probable "
    "while it lasted, and the delay is how long that took. A false spell is one that was claimed too soon or without "
    "cause, and was wrong for most of its length.",
    "Recall": "Of the steps with each true value, the share in which that value was the most probable.",
}


def write_report(path: str | Path, trial: Trial, result: LabelledReplay, truths: list[Truth]) -> None:
    page, found = Page(f"Replay of {Path(trial.bundle.origin).name}"), result.recommendation
    page.verdict(found.reason)
    for line in (*found.findings, *map(str, result.detections)):
        page.text(line)
    if found.command:
        page.code(found.command)
    page.table(result.summary(), marked=found.policy)
    _beliefs(page, trial, truths)
    _confusion(page, result)
    page.heading("All policies")
    page.text(result.description)
    with page.chart("Accuracy, log loss and cost of each policy", 1 + 0.28 * len(result.policies)) as figure:
        panels = figure.subplots(1, 3, sharey=True)
        for axes, key in zip(panels, ("accuracy", "log_loss", "cost"), strict=True):
            _compare(axes, result, key)
        panels[0].xaxis.set_major_formatter(PercentFormatter(1))
    for title, rows in result.tables().items():
        page.heading(title)
        if explanation := _EXPLANATIONS.get(title.removesuffix(" (1)")):
            page.text(explanation)
        page.table(rows, marked=found.policy)
    page.heading("Readings asked for")
    sensors = list(trial.bundle.model.sensor_index)
    reads = [[name, *(f"{own.get(sensor, 0):,}" for sensor in sensors)] for name, own in result.reads.items()]
    page.table([["policy", *sensors], *reads], marked=found.policy)
    page.heading("Logs")
    for line in [*result.read.splitlines(), *result.notes]:
        page.text(line)
    page.save(path)


def _beliefs(page: Page, trial: Trial, truths: list[Truth]) -> None:
    page.heading("The bundle's belief against the truth")
    page.text("Grey: the value was true. Blue: its probability. Red: a raised alarm, or a flag. Dots part the logs.")
    timeline, shown, alarms = Timeline(trial.tapes), truths[:_MOST_VARIABLES], trial.bundle.model.alarms
    sizes = [len(truth.variable.values) for truth in shown]
    heights = [each for size in sizes for each in ([1.0] * size if size <= _MOST_PANELS else [size / 4])]
    heights += [0.3] * len(alarms[:_MOST_VARIABLES]) + [0.7]
    with page.chart(
        "The truth and the bundle's belief over time", 0.8 + 0.75 * sum(heights) + 0.3 * len(heights)
    ) as figure:
        panels = list(figure.subplots(len(heights), sharex=True, height_ratios=heights))
        unused = iter(panels)
        for truth, size in zip(shown, sizes, strict=True):
            labels = np.full(trial.rows, np.nan)
            labels[truth.rows] = truth.labels
            beliefs = [timeline.means(each) for each in trial.own.marginals[:, truth.values].T]
            if size > _MOST_PANELS:
                _map(next(unused), timeline, truth, labels, beliefs)
            for value, belief in enumerate(beliefs if size <= _MOST_PANELS else ()):
                _trace(next(unused), timeline, truth, labels, value, belief)
        for alarm, raised, axes in zip(alarms[:_MOST_VARIABLES], trial.own.alarms.T, unused, strict=False):
            axes.fill_between(timeline.edges, timeline.means(raised) > 0, color=RED, step="post", linewidth=0)
            axes.set(title=f"alarm {alarm.name}", ylim=(0, 1), yticks=[])
        timeline.spending(panels[-1], trial.own)
        timeline.dress(panels)
    if len(truths) > len(shown):
        page.text(f"These are the first {len(shown)} of {len(truths)} variables.")


def _trace(axes: Axes, timeline: Timeline, truth: Truth, labels: Floats, value: int, belief: Floats) -> None:
    true = np.nan_to_num(timeline.means(np.where(labels >= 0, labels == value, np.nan)))
    axes.fill_between(timeline.edges, true, color=PALE, step="post", linewidth=0.8)
    axes.plot(timeline.edges, belief, color=BLUE, linewidth=0.9, drawstyle="steps-post")
    axes.set(title=f"{truth.variable.name} = {truth.variable.values[value]}", ylim=(-0.04, 1.04), yticks=[0, 1])


def _map(axes: Axes, timeline: Timeline, truth: Truth, labels: Floats, beliefs: list[Floats]) -> None:
    extent = (0.0, float(timeline.edges[-1]), len(beliefs) - 0.5, -0.5)
    axes.imshow(
        np.array(beliefs)[:, :-1], "Blues", vmin=0, vmax=1.3, aspect="auto", interpolation="nearest", extent=extent
    )
    shown = truth.rows[:: -(-len(truth.rows) // len(timeline.edges))]
    axes.plot(shown + 0.5, labels[shown], ".", color="black", markersize=1.5)
    axes.set_yticks(range(len(beliefs)), list(map(str, truth.variable.values)))
    axes.set_title(f"{truth.variable.name} (the truth is black)")


def _confusion(page: Page, result: LabelledReplay) -> None:
    page.heading("Confusion matrix")
    page.text("The bundle's steps. Each row is a true value, and each column the value that it took as most probable.")
    for name, matrix in list(result.confusion.items())[:_MOST_VARIABLES]:
        rows = [[f"truly {true}", *(f"{count:,}" for count in row.values())] for true, row in matrix.items()]
        page.table([[name, *(f"said {value}" for value in matrix)], *rows])


def _compare(axes: Axes, result: LabelledReplay, key: str) -> None:
    for place, (name, figures) in enumerate(result.policies.items()):
        colour = BLUE if name == result.recommendation.policy else GREY
        axes.errorbar(figures[key].mean, -place, xerr=np.nan_to_num(figures[key].ci95), fmt="o", color=colour)
    axes.set_yticks(-np.arange(len(result.policies)), list(result.policies))
    axes.set_title(key.replace("_", " "))
    axes.locator_params(axis="x", nbins=4)
    axes.grid(axis="x", color="#e6eaee")
