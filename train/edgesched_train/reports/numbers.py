"""A replay of numbers as one HTML page."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from edgesched.arrays import Bools, Floats, Ints
from edgesched.model.numbers import DAY
from edgesched_train.replay.numbers.excursions import Band
from edgesched_train.replay.numbers.results import NumberReplay
from edgesched_train.replay.numbers.scoring import NumberCard
from edgesched_train.replay.numbers.target import Target
from edgesched_train.replay.trial import Trial
from edgesched_train.reports.page import Page
from edgesched_train.reports.timeline import BLUE, GREY, Timeline

_DARK, _ORANGE = "#1c2530", "#d9730d"
_READS_UP_CLOSE, _MOST_ROWS_UP_CLOSE = 50, 2000
_POLICIES = (
    "timer is the bundle's filter on a timer. timer_hold holds the last value between reads on a timer. halving_hold "
    "does so too, but halves its interval after a large change and stretches it after a small one. Both spend what "
    "the bundle spent. An excursion is missed if the estimate never crossed the limit while the truth was beyond it."
)


def write_report(path: str | Path, trial: Trial, result: NumberReplay, card: NumberCard) -> None:
    page, found = Page(f"Replay of {Path(trial.bundle.origin).name}"), result.recommendation
    page.verdict(found.reason)
    for line in (*found.findings, *map(str, result.detections)):
        page.text(line)
    if found.command:
        page.code(found.command)
    page.table(result.summary())
    page.text(result.description)
    for place, target in enumerate(card.targets):
        page.heading(f"{result.title(target.number.name)} over time")
        _over_time(page, trial, target, trial.own.estimates[:, place], card.bands[place])
        if len(result.budgets) > 1:
            page.heading(f"Choosing a budget for {target.number.name}")
            _against_budget(page, result, target, DAY / card.model.step_seconds)
    page.heading("Beside other policies")
    page.text(_POLICIES)
    for title, rows in result.tables().items():
        page.text(f"{title}:")
        page.table(rows, marked=found.policy)
    page.heading("Logs")
    for line in (*result.read.splitlines(), *result.notes):
        page.text(line)
    page.save(path)


def _over_time(page: Page, trial: Trial, target: Target, estimates: Floats, band: Band) -> None:
    is_read, timeline = trial.own.asked[:, target.sensors].sum(axis=1) > 0, Timeline(trial.tapes)
    close, name = _busiest(target, is_read), target.number.name
    with page.chart(f"The truth, estimate, interval and reads of {name}", 4.4) as figure:
        whole, rate = figure.subplots(2, height_ratios=(3, 1), sharex=True)
        _draw(whole, timeline.edges, timeline.means(target.truth), [timeline.means(each) for each in estimates.T], band)
        whole.axvspan(close[0], close[-1], color=_ORANGE, alpha=0.15, linewidth=0)
        rows = np.diff(timeline.edges).mean()
        whole.set_title("All of it" + f", as means of {rows:.0f} rows" * int(rows > 1.5))
        counts, edges = np.histogram(np.flatnonzero(is_read), np.clip(is_read.sum() // 8, 1, 150), (0, len(is_read)))
        rate.stairs(counts / np.diff(edges) * DAY / trial.bundle.model.step_seconds, edges, color=_ORANGE, fill=True)
        rate.set_title("Reads a day")
        timeline.dress([whole, rate])
    with page.chart(f"The same for the stretch in which {name} moved most") as figure:
        near, reads = figure.subplots(), close[is_read[close]]
        _draw(near, close, target.truth[close], list(estimates[close].T), band)
        near.plot(reads, target.truth[reads], "o", color=_ORANGE, ms=4, label="read")
        near.set_title("Up close, where it moved most")
        timeline.dress([near])
        near.set_xlim(close[0], close[-1] + 1)
        figure.legend(loc="outside upper right", ncols=4)


def _busiest(target: Target, is_read: Bools) -> Ints:
    first = int(target.rows[0])
    width = min(_READS_UP_CLOSE * len(is_read) // max(is_read.sum(), 1), _MOST_ROWS_UP_CLOSE, len(is_read) - first)
    moved = np.abs(np.nan_to_num(np.diff(target.truth[first:], prepend=np.nan))).cumsum()
    return first + int(np.argmax(moved[width - 1 :] - moved[: len(moved) - width + 1])) + np.arange(width)


def _draw(axes: Axes, rows: Ints, truth: Floats, estimates: list[Floats], band: Band) -> None:
    axes.fill_between(rows, estimates[1], estimates[2], color=BLUE, alpha=0.18, linewidth=0, label="90% interval")
    axes.plot(rows, truth, color=_DARK, linewidth=0.8, label="truth")
    axes.plot(rows, estimates[0], color=BLUE, linewidth=1, label="estimate")
    for limit in filter(np.isfinite, (band.above, band.below)):
        axes.axhline(limit, color=GREY, linestyle=":", linewidth=1)
    # A wide interval after a gap must not flatten all else.
    low, high = np.nanmin([truth, estimates[0]]), np.nanmax([truth, estimates[0]])
    if high > low:
        axes.set_ylim(np.clip(axes.get_ylim(), low - (high - low) / 4, high + (high - low) / 4).tolist())


def _against_budget(page: Page, result: NumberReplay, target: Target, steps_a_day: float) -> None:
    name = target.number.name
    page.text("Find the error that you can accept, and train with the budget beside it.")
    spent, mean, worst = (
        np.array([each[f"{key}:{name}"].mean for each in result.budgets.values()])
        for key in ("cost", "error", "p95_error")
    )
    with page.chart(f"The error of {name} against the cost a day") as figure:
        axes = figure.subplots()
        axes.plot(spent * steps_a_day, worst, "o--", color=BLUE, linewidth=1, ms=4, label="bundle, 95th percentile")
        axes.plot(spent * steps_a_day, mean, "o-", color=BLUE, label="bundle, mean")
        for place, ((cost, _), sums) in enumerate(zip(target.holders, target.timer_sums, strict=True)):
            shown = (cost / target.gaps >= spent.min() / 1.2) & (cost / target.gaps <= 3 * spent.max())
            label = None if place else "timer and hold, mean"
            axes.plot(
                cost / target.gaps[shown] * steps_a_day,
                sums.sum(axis=1)[shown] / len(target.rows),
                color=GREY,
                label=label,
            )
        axes.set(xscale="log", xlabel=f"spent a day on {name}", ylabel=f"error of {result.title(name)}", ylim=(0, None))
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter=StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(color="#e6eaee")
        axes.legend()
    rows = {f"{budget * steps_a_day:.4g}/day": figures for budget, figures in result.budgets.items()}
    page.table(result.table("--budget", rows, name))
