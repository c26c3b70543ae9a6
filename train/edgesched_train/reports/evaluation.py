"""The HTML page of `eval`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.ticker import MaxNLocator

from edgesched_train.evaluation.budget_curve import CURVE_EFFORT
from edgesched_train.evaluation.results import CurvePoint, Evaluation, describe_reward
from edgesched_train.evaluation.tables import ALARM_METHOD, alarm_table
from edgesched_train.reports.page import Page

_LABELS = {"accuracy": "accuracy", "entropy": "entropy (nats)", "map_probability": "top probability", "cost": "cost"}
_MOST_POINTS = 100  # along a curve over time; longer episodes are averaged, which also calms a timer's ripple
_MOST_SENSOR_ROWS = 24


def write_evaluation_report(evaluation: Evaluation, path: str | Path) -> None:
    contents = evaluation.bundle.contents
    page = Page(f"Evaluation of {contents.model.name}")
    facts = evaluation.as_json()
    if facts["verdict"]:
        page.verdict(facts["verdict"])
    page.text(f"{evaluation.description} Every policy saw the same truth, controls and sensor noise.")
    if facts["unscored"]:
        page.text(facts["unscored"])
    else:
        page.table(evaluation.table(), marked="bundle")
        page.text(
            f"The lead is the bundle's reward minus that policy's, episode by episode. The reward is "
            f"{describe_reward(contents.model, contents.objective, contents.choices)}. A lead larger than its interval "
            "is more than chance. These figures hold only as far as the model does: check real logs with "
            "edgesched replay."
        )
    if rows := alarm_table(facts["policies"], contents.model.step_seconds):
        page.heading("Alarms")
        page.text(ALARM_METHOD)
        page.table(rows)
    if not facts["unscored"]:
        labels = _labels(evaluation)
        if evaluation.curve:
            _draw_budget_curve(page, evaluation.curve, labels, contents.model.step_seconds)
        _draw_over_time(page, evaluation, labels)
    _draw_timelines(page, evaluation)
    page.text(f"Bundle {evaluation.bundle.sha256[:16]}, seed {evaluation.seed}.")
    page.save(path)


def _labels(evaluation: Evaluation) -> dict[str, str]:
    """The figures to draw, the chief one first."""
    figures = evaluation.results["bundle"].over_time
    errors = {key: key.replace(":", " of ", 1) for key in figures if key.startswith("error:")}
    if errors:
        return dict(list(errors.items())[:2]) | {"reward": "reward", "cost": "cost"}
    return _LABELS


def _draw_budget_curve(page: Page, curve: Sequence[CurvePoint], labels: dict[str, str], step_seconds: float) -> None:
    chief, second = list(labels)[:2]
    title = f"{labels[chief][0].upper()}{labels[chief][1:]} against budget"
    page.heading(title)
    page.text(
        "The timer was made for each budget. Any other policy was made for one budget and run at all of them, as with "
        f"run --budget. Any network but the bundle's own had {CURVE_EFFORT:.0%} of the usual training."
    )
    budgets, names = [point.budget for point in curve], list(curve[0].figures)
    with page.chart(title) as figure:
        for axes, key in zip(figure.subplots(1, 2), (chief, second), strict=True):
            for name in names:
                estimates = [point.figures[name][key] for point in curve]
                means, intervals = [each.mean for each in estimates], [each.ci95 for each in estimates]
                axes.errorbar(budgets, means, intervals, marker="o", markersize=4, capsize=2, label=name)
            axes.set(xscale="log", xlabel="budget (mean cost a step)", title=labels[key])
            axes.set_xticks(budgets, [f"{budget:.3g}" for budget in budgets])
            axes.minorticks_off()
        axes.legend()
    rows = [["budget a step", "a day", *(f"{name} {labels[chief]}" for name in names)]]
    for point in curve:
        a_day = f"{float(f'{point.budget * 86400 / step_seconds:.4g}'):,.10g}"
        rows.append([f"{point.budget:.4g}", a_day, *(f"{point.figures[name][chief]:.3f}" for name in names)])
    page.table(rows)


def _draw_over_time(page: Page, evaluation: Evaluation, labels: dict[str, str]) -> None:
    page.heading("Over time")
    starts = np.arange(0, evaluation.steps, -(-evaluation.steps // _MOST_POINTS))
    lengths = np.diff(starts, append=evaluation.steps)
    with page.chart("Each figure at each step, for each policy", height=6.4) as figure:
        grid = figure.subplots(*((2, 2) if len(labels) == 4 else (len(labels), 1)), sharex=True)
        for axes, key in zip(grid.flat, labels, strict=True):
            for number, (name, result) in enumerate(evaluation.results.items()):
                series = result.over_time[key]
                if key == "cost":
                    series = series.cumsum() / np.arange(1, len(series) + 1)
                style = {"color": "black", "lw": 2, "zorder": 3} if name == "bundle" else {"lw": 1.1}
                dashes = "--" if number > 10 else "-"
                axes.plot(
                    starts + (lengths + 1) / 2, np.add.reduceat(series, starts) / lengths, dashes, label=name, **style
                )
            axes.set(title="mean cost a step so far" if key == "cost" else labels[key])
        figure.supxlabel("step", fontsize=10)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")


def _draw_timelines(page: Page, evaluation: Evaluation) -> None:
    page.heading("Which sensor was on when")
    page.text("The start of the first episode. A dark cell is a step in which the sensor was powered.")
    sensors = [sensor.name for sensor in evaluation.bundle.model.sensors]
    rivals = sorted(list(evaluation.results)[1:], key=lambda name: -evaluation.results[name].figures["reward"].mean)
    for name in ["bundle", *rivals[:2]]:
        powered = evaluation.results[name].powered
        shown = np.sort(np.argsort(-powered.sum(axis=0), kind="stable")[:_MOST_SENSOR_ROWS])
        with page.chart(f"Sensors powered by {name}", height=1 + 0.2 * len(shown)) as figure:
            axes = figure.subplots()
            for row, sensor in enumerate(shown):
                steps = np.flatnonzero(powered[:, sensor])
                axes.broken_barh([(step + 0.55, 0.9) for step in steps], (row - 0.4, 0.8), color="#1f4e79")
            axes.set_yticks(range(len(shown)), [sensors[sensor] for sensor in shown])
            title = name if len(shown) == len(sensors) else f"{name}: its {len(shown)} most used sensors"
            axes.set(title=title, xlabel="step", xlim=(0.5, len(powered) + 0.5), ylim=(len(shown) - 0.5, -0.5))
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
