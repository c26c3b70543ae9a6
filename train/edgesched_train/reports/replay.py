"""A replay as one HTML page."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from edgesched.arrays import Floats
from edgesched.bundle import Bundle
from edgesched_models.recordings import Tape
from edgesched_train.replay.figures import Scorecard
from edgesched_train.replay.playback import Playback
from edgesched_train.replay.results import Replay
from edgesched_train.reports.page import Page

_BLUE, _GREY, _RED = "#1f63b5", "#8793a1", "#c0392b"
_MOST_POINTS = 1500
_MOST_TRACES = 6
_EXPLANATIONS = {
    "States": "Accuracy is the share of steps in which the most probable value was the true one. Confidence is the "
    "probability that the filter gave to that value: it should be near the accuracy. Log loss is in nats, and lower "
    "is better. A step is flagged if a reading was not believed, or a sensor was out of use. all_sensors ignores the "
    "budget and the schedule.",
    "Events": "An event is a spell of any value but the usual one. It is caught if that value became the most probable "
    "while it lasted, and the delay is how long that took. A false alarm is a claimed spell that was never true.",
    "Recall": "Of the steps with each true value, the share in which that value was the most probable.",
}


def write_report(
    path: str | Path, bundle: Bundle, result: Replay, card: Scorecard, runs: list[tuple[Tape, Playback]]
) -> None:
    page = Page(f"Replay of {Path(bundle.origin).name}")
    page.text(result.description)
    page.heading("Recommendation")
    page.text(result.recommendation.reason)
    if result.recommendation.command:
        page.code(result.recommendation.command)
    with page.chart("Accuracy, log loss and cost of each policy", 1 + 0.28 * len(result.policies)) as figure:
        panels = figure.subplots(1, 3, sharey=True)
        for axes, key in zip(panels, ("accuracy", "log_loss", "cost"), strict=True):
            _compare(axes, result, key)
        panels[0].xaxis.set_major_formatter(PercentFormatter(1))
    if result.detections:
        page.heading("Injected faults")
        for detection in result.detections:
            page.text(str(detection))
    for title, rows in result.tables().items():
        page.heading(title)
        if explanation := _EXPLANATIONS.get(title.removesuffix(" (1)")):
            page.text(explanation)
        page.table(rows, marked=result.recommendation.policy)
    page.heading("Readings asked for")
    sensors = list(bundle.model.sensor_index)
    reads = [[name, *(f"{own.get(sensor, 0):,}" for sensor in sensors)] for name, own in result.reads.items()]
    page.table([["policy", *sensors], *reads], marked=result.recommendation.policy)
    _timeline(page, card, runs)
    page.heading("Logs")
    for line in [", ".join(dict.fromkeys(tape.source for tape, _ in runs)), *result.notes]:
        page.text(line)
    page.save(path)


def _compare(axes: Axes, result: Replay, key: str) -> None:
    for place, (name, figures) in enumerate(result.policies.items()):
        colour = _BLUE if name == result.recommendation.policy else _GREY
        axes.errorbar(figures[key].mean, -place, xerr=np.nan_to_num(figures[key].ci95), fmt="o", color=colour)
    axes.set_yticks(-np.arange(len(result.policies)), list(result.policies))
    axes.set_title(key.replace("_", " "))
    axes.locator_params(axis="x", nbins=4)
    axes.grid(axis="x", color="#e6eaee")


def _timeline(page: Page, card: Scorecard, runs: list[tuple[Tape, Playback]]) -> None:
    page.heading("The bundle, step by step")
    page.text("Grey: the value was true. Blue: its probability. Red: flagged steps. Dotted lines part the logs.")
    labels = np.concatenate([tape.labels for tape, _ in runs])
    edges = np.unique(np.linspace(0, len(labels), _MOST_POINTS + 1).astype(int))

    def means(series: Floats) -> Floats:
        thinned: Floats = np.add.reduceat(series.astype(float), edges[:-1]) / np.diff(edges)
        return thinned

    traces = [
        (place, scored, index)
        for place, scored in enumerate(card.scored)
        for index in range(len(scored.variable.values))
        if index != scored.usual or len(scored.variable.values) == 1
    ][:_MOST_TRACES]
    flagged = means(np.concatenate([playback.flagged for _, playback in runs])) > 0
    with page.chart("The truth and the bundle's belief over time", 2 + 1.3 * len(traces)) as figure:
        *panels, spending = figure.subplots(len(traces) + 1, sharex=True)
        for axes, (place, scored, index) in zip(panels, traces, strict=True):
            belief = np.concatenate([playback.marginals[:, scored.values.start + index] for _, playback in runs])
            axes.fill_between(edges[:-1], means(labels[:, place] == index), color="#d5dbe2", step="post", linewidth=0)
            axes.plot(edges[:-1], means(belief), color=_BLUE, linewidth=0.9)
            axes.set_title(f"{scored.variable.name} = {scored.variable.values[index]}")
            for end in np.cumsum([len(tape) for tape, _ in runs[:100]])[:-1]:
                axes.axvline(end, color=_GREY, linestyle=":", linewidth=0.8)
        costs = means(np.concatenate([playback.costs for _, playback in runs]))
        spending.fill_between(edges[:-1], costs, color=_GREY, step="post", linewidth=0)
        spending.fill_between(edges[:-1], flagged * (costs.max() or 1), color=_RED, alpha=0.2, step="post", linewidth=0)
        spending.set(title="cost a step", xlabel="row", xlim=(0, len(labels)))
