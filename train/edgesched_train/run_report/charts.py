"""The HTML page of a log."""

from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from edgesched.arrays import Floats
from edgesched.logs.lines import SIMULATED
from edgesched.watch.alarms import CLEARED, RAISED
from edgesched_train.reports.page import Page
from edgesched_train.run_report.history import History

_MOST_PANELS = 12
_MOST_LINES = 8
_MOST_MAP_ROWS = 150
_MOST_TABLE_ROWS = 200
_MOST_PARTS = 12
_TICKS = 5


def _text(value: object, longest: int = 200) -> str:
    text = "".join(each if each.isprintable() else "?" for each in str(value)[: longest + 1])
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _when(time: str) -> str:
    return _text(time[:19].replace("T", " "))


class _Part:
    """The section of the page for one history."""

    def __init__(self, page: Page, history: History) -> None:
        self._page, self._history, self._figures = page, history, history.figures()
        self._means, self._lows, self._highs = history.series.grids()
        self._edges = np.arange(self._means.shape[1] + 1) * history.series.bin_steps

    def overview(self) -> None:
        page, figures, width = self._page, self._figures, self._history.series.bin_steps
        is_simulated = figures["source"] == SIMULATED
        source = "simulated sensors" if is_simulated else figures["source"]
        page.heading(_text(f"{figures['model']} on {source}{', in shadow mode' * bool(figures['shadow'])}"))
        if is_simulated:
            page.text("These readings were invented by the simulator.")
        if figures["shadow"]:
            page.text("Every sensor was on. Sensor use, cost and belief are what the policy would have had.")
        rows = {
            "From (UTC)": _when(figures["first_time"]),
            "To (UTC)": _when(figures["last_time"]),
            "Steps logged": f"{figures['steps']:,}",
            "Steps absent: downtime, stalls or lost lines": f"{figures['absent_steps']:,}",
            "Starts and reloads": f"{figures['runs']:,}",
            "Mean entropy (nats)": f"{figures['entropy']:.3f}",
            "Mean cost of a logged step": f"{figures['cost']:.4g}",
            "Budget": "none" if self._budget is None else f"{self._budget:.4g}",
            "Alarms raised at the end": ", ".join(figures["alarms"]) or "none",
            "Filter": figures["filter"],
            "Bundles (SHA-256)": ", ".join(each[:12] for each in figures["bundles"]),
        }
        page.table([["Summary", ""], *([name, _text(value)] for name, value in rows.items())])
        if width > 1:
            page.text(
                f"Each point in a chart is the mean of {width:,} steps, and shading spans their least and greatest."
            )

    @property
    def _budget(self) -> float | None:
        budget = self._figures["budget"]
        return budget if isinstance(budget, float | int) and abs(budget) < 1e100 else None

    def marginals(self) -> None:
        variables = self._history.variables
        starts = accumulate(map(len, variables.values()), initial=0)
        # Of two values the second tells all.
        rows = {
            name: list(enumerate(values, start))[len(values) == 2 :]
            for (name, values), start in zip(variables.items(), starts, strict=False)
        }
        self._page.heading("Marginals over time")
        if len(rows) > _MOST_PANELS or any(len(each) > _MOST_LINES for each in rows.values()):
            flat = [(row, f"{name} = {value}") for name, each in rows.items() for row, value in each]
            self._heat_map("Probability", flat)
            return
        with self._page.chart("Probability of each variable's values", 0.6 + 1.05 * len(rows)) as figure:
            panels = figure.subplots(len(rows), sharex=True, squeeze=False)[:, 0]
            for axes, (name, each) in zip(panels, rows.items(), strict=True):
                lines = [self._line(axes, row) for row, _ in each]
                axes.set(ylim=(-0.04, 1.04), yticks=(0, 1))
                axes.set_title(_text(f"P({name} = {each[0][1]})" if len(each) == 1 else name, 80), fontsize=10)
                if len(each) > 1:
                    names = [_text(value, 20) for _, value in each]
                    axes.legend(lines, names, loc="center left", bbox_to_anchor=(1, 0.5), ncols=1 + (len(each) > 4))
            self._time_axis(panels[-1])

    def sensors(self) -> None:
        page, history = self._page, self._history
        page.heading("Sensor use, cost and entropy")
        self._heat_map("Share of steps chosen", list(enumerate(history.sensors, history.value_count)))
        with page.chart("Cost a step, and entropy") as figure:
            cost, entropy = figure.subplots(2, sharex=True)
            self._line(cost, -1)
            self._line(entropy, -2)
            if self._budget is not None:
                cost.axhline(self._budget, color="C3", linestyle="--", linewidth=1)
            cost.set(title="Cost a step" + " (dashed: the budget)" * (self._budget is not None), ylim=(0, None))
            entropy.set(title="Entropy (nats)", ylim=(0, None))
            self._time_axis(entropy)
        use = self._figures["sensor_use"].items()
        self._table(["Sensor", "Share of steps chosen"], [[name, f"{share:.1%}"] for name, share in use], "")

    def alarms(self) -> None:
        history = self._history
        self._page.heading("Alarms")
        totals = [
            [name, f"{raised.steps if (raised := history.flags.get(RAISED + name)) else 0:,}", f"{steps:,}"]
            for name, steps in history.alarm_steps.most_common()
        ]
        self._table(["Alarm", "Times raised", "Steps raised"], totals, "No alarm was raised.")
        events = [[_when(time), f"{step:,}", *rest] for time, step, *rest in reversed(history.alarm_events)]
        if events:
            self._page.text(f"The latest {len(events)} changes:")
            self._table(["Time (UTC)", "Step", "Alarm", "Change"], events, "")

    def faults(self) -> None:
        self._page.heading("Faults and other flags")
        rows = [
            [flag, f"{seen.steps:,}", f"{seen.steps / self._history.steps:.2%}", _when(seen.first), _when(seen.last)]
            for flag, seen in sorted(self._history.flags.items(), key=lambda pair: -pair[1].steps)
            if not flag.startswith((RAISED, CLEARED))
        ]
        self._table(["Flag", "Steps", "Share", "First (UTC)", "Last (UTC)"], rows, "No step was flagged.")
        if self._history.dropped:
            self._page.text(f"The gateway could not log {self._history.dropped:,} steps, as its disk was failing.")

    def _table(self, head: list[str], rows: Sequence[Sequence[str]], if_empty: str) -> None:
        if rows:
            self._page.table([head, *([_text(cell) for cell in row] for row in rows[:_MOST_TABLE_ROWS])])
        elif if_empty:
            self._page.text(if_empty)
        if len(rows) > _MOST_TABLE_ROWS:
            self._page.text(f"{len(rows) - _MOST_TABLE_ROWS:,} more rows are left out.")

    def _line(self, axes: Axes, row: int) -> Any:
        def held(values: Floats) -> Floats:
            return np.repeat(values, 2)

        ends = held(self._edges)[1:-1]
        (line,) = axes.plot(ends, held(self._means[row]), linewidth=1)
        if self._history.series.bin_steps > 1:
            axes.fill_between(
                ends, held(self._lows[row]), held(self._highs[row]), color=line.get_color(), alpha=0.13, lw=0
            )
        return line

    def _heat_map(self, meaning: str, rows: list[tuple[int, str]]) -> None:
        shown = rows[:_MOST_MAP_ROWS]
        if not shown:
            return
        with self._page.chart(f"{meaning}, over time", 1.1 + 0.19 * len(shown)) as figure:
            axes = figure.subplots()
            axes.set_facecolor("#dddddd")
            extent = (0, self._edges[-1], len(shown) - 0.5, -0.5)
            grid = self._means[[row for row, _ in shown]]
            axes.imshow(grid, aspect="auto", cmap="Blues", vmin=0, vmax=1, extent=extent, interpolation="none")
            axes.set_yticks(range(len(shown)), [_text(name, 32) for _, name in shown])
            axes.set_title(f"{meaning}: white is 0, dark blue is 1, and grey has no data")
            self._time_axis(axes)
        if len(rows) > len(shown):
            self._page.text(f"{len(rows) - len(shown):,} more rows are left out of this chart; the CSV export has all.")

    def _time_axis(self, axes: Axes) -> None:
        """The axis counts elapsed steps and is only labelled with times, since a gateway's clock can jump."""
        times, end = self._history.times, self._edges[-1]
        known = np.array(list(times))
        ticks: list[int] = []
        for wanted in np.linspace(0, end, _TICKS):
            nearest = int(known[np.abs(known - wanted).argmin()])
            if not ticks or nearest - ticks[-1] > end / 6:
                ticks.append(nearest)
        axes.set_xticks(ticks, [f"{_when(times[tick][1])}\nstep {times[tick][0]:,}" for tick in ticks])
        axes.set_xlim(0, end)


def write_page(path: str | Path, name: str, figures: dict[str, Any], histories: list[History]) -> None:
    page = Page(_text(f"Gateway log: {name}"))
    page.text(
        f"Steps: {figures['steps']:,}. Files: {figures['files']:,}. Torn lines skipped: {figures['torn_lines']:,}. "
        f"Runs of NUL skipped: {figures['nul_runs']:,}."
    )
    if len(histories) > 1:
        shown = f" The last {_MOST_PARTS} are shown." * (len(histories) > _MOST_PARTS)
        page.text(f"The log has {len(histories)} parts, which differ in model, in mode or in being simulated.{shown}")
    for history in histories[-_MOST_PARTS:]:
        part = _Part(page, history)
        for section in (part.overview, part.marginals, part.sensors, part.alarms, part.faults):
            section()
    page.save(path)
