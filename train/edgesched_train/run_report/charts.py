"""Charts and tables over the timeline of one part of a log."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from edgesched.arrays import Floats
from edgesched.logs.lines import SIMULATED
from edgesched_train.reports.page import Page
from edgesched_train.run_report.history import AlarmEvent, Occurrences
from edgesched_train.run_report.timeline import PartTimeline
from edgesched_train.run_report.wording import describe_part

_MOST_MAP_ROWS = 150
_MOST_TABLE_ROWS = 200
_TICKS = 5


def printable(value: object, longest: int = 200) -> str:
    text = "".join(each if each.isprintable() else "?" for each in str(value)[: longest + 1])
    return text if len(text) <= longest else text[: longest - 1] + "…"


def when(time: str) -> str:
    return printable(time[:19].replace("T", " "))


class Charts:
    def __init__(self, page: Page, timeline: PartTimeline) -> None:
        self.page, self.timeline = page, timeline
        self.means, self._lows, self._highs = timeline.series.grids()
        self._edges = np.arange(self.means.shape[1] + 1) * timeline.series.bin_steps
        self.middles = (self._edges[:-1] + self._edges[1:]) / 2

    def overview(self, figures: dict[str, Any], own_rows: Mapping[str, str]) -> None:
        page, width = self.page, self.timeline.series.bin_steps
        page.heading(printable(describe_part(figures)))
        if figures["source"] == SIMULATED:
            page.text("These readings were invented by the simulator.")
        if figures["shadow"]:
            page.text("Every sensor was on. Sensor use, cost and belief are what the policy would have had.")
        spread_cost = figures["cost"] * figures["steps"] / (figures["steps"] + figures["absent_steps"])
        rows = {
            **own_rows,
            "From (UTC)": when(figures["first_time"]),
            "To (UTC)": when(figures["last_time"]),
            "Steps logged": f"{figures['steps']:,}",
            "Steps absent: downtime, stalls or lost lines": f"{figures['absent_steps']:,}",
            "Starts and reloads": f"{figures['runs']:,}",
            "Mean cost of a logged step": f"{figures['cost']:.4g}",
            **(
                {"Over absent steps too, as the budget counts": f"{spread_cost:.4g}"} if figures["absent_steps"] else {}
            ),
            "Budget": "none" if figures["budget"] is None else f"{figures['budget']:.4g}",
            "Filter": figures["filter"],
            "Latest bundles (SHA-256)": ", ".join(each[:12] for each in figures["bundles"][-3:]),
        }
        self.table(["Summary", ""], list(rows.items()), "")
        if width > 1:
            page.text(
                f"Each point in a chart is the mean of {width:,} steps, and shading spans their least and greatest."
            )

    def cost(self, axes: Axes, row: int, budget: float | None) -> None:
        self.line(axes, row)
        if budget is not None:
            axes.axhline(budget, color="C3", linestyle="--", linewidth=1)
        axes.set(title="Cost a step" + " (dashed: the latest budget)" * (budget is not None), ylim=(0, None))

    def alarm_events(self, events: Iterable[AlarmEvent]) -> None:
        rows = [[when(time), f"{step:,}", f"{asset} {name}".strip(), what] for time, step, asset, name, what in events]
        if rows:
            self.page.text("The latest changes, newest first:")
            self.table(["Time (UTC)", "Step", "Alarm", "Change"], rows[::-1], "")

    def flags(self, flags: Mapping[str, Occurrences], counted: str) -> None:
        self.page.heading("Faults and other flags")
        rows = [
            [flag, f"{seen.steps:,}", when(seen.first), when(seen.last)]
            for flag, seen in sorted(flags.items(), key=lambda pair: -pair[1].steps)
            if not flag.startswith("alarm_")
        ]
        self.table(["Flag", counted, "First (UTC)", "Last (UTC)"], rows, "No step was flagged.")
        if self.timeline.dropped:
            self.page.text(f"The gateway could not log {self.timeline.dropped:,} steps, as its disk was failing.")

    def table(self, head: list[str], rows: Sequence[Sequence[str]], if_empty: str) -> None:
        if rows:
            self.page.table([head, *([printable(cell) for cell in row] for row in rows[:_MOST_TABLE_ROWS])])
        elif if_empty:
            self.page.text(if_empty)
        if len(rows) > _MOST_TABLE_ROWS:
            self.page.text(f"{len(rows) - _MOST_TABLE_ROWS:,} more rows are left out.")

    def line(self, axes: Axes, row: int, band: tuple[int, int] | None = None, color: str | None = None) -> Any:
        """Shaded between the means of two other rows, or else between its own extremes."""

        def held(values: Floats) -> Floats:
            return np.repeat(values, 2)

        ends = held(self._edges)[1:-1]
        (line,) = axes.plot(ends, held(self.means[row]), linewidth=1, color=color)
        if band or self.timeline.series.bin_steps > 1:
            low, high = self.means[list(band)] if band else (self._lows[row], self._highs[row])
            axes.fill_between(ends, held(low), held(high), color=line.get_color(), alpha=0.2 if band else 0.13, lw=0)
        return line

    def heat_map(self, meaning: str, rows: list[tuple[int, str]]) -> None:
        shown = rows[:_MOST_MAP_ROWS]
        if not shown:
            return
        with self.page.chart(f"{meaning}, over time", 1.1 + 0.19 * len(shown)) as figure:
            axes = figure.subplots()
            axes.set_facecolor("#dddddd")
            extent = (0, self._edges[-1], len(shown) - 0.5, -0.5)
            grid = self.means[[row for row, _ in shown]]
            axes.imshow(grid, aspect="auto", cmap="Blues", vmin=0, vmax=1, extent=extent, interpolation="none")
            axes.set_yticks(range(len(shown)), [printable(name, 32) for _, name in shown])
            axes.set_title(f"{meaning}: white is 0, dark blue is 1, and grey has no data")
            self.time_axis(axes)
        if len(rows) > len(shown):
            self.page.text(f"{len(rows) - len(shown):,} more rows are left out of this chart; the CSV export has all.")

    def time_axis(self, axes: Axes) -> None:
        """The axis counts elapsed steps and is only labelled with times, since a gateway's clock can jump."""
        times, end = self.timeline.times, self._edges[-1]
        known = np.array(list(times))
        ticks: list[int] = []
        for wanted in np.linspace(0, end, _TICKS):
            nearest = int(known[np.abs(known - wanted).argmin()])
            if not ticks or nearest - ticks[-1] > end / 6:
                ticks.append(nearest)
        axes.set_xticks(ticks, [f"{when(times[tick][1])}\nstep {times[tick][0]:,}" for tick in ticks])
        axes.set_xlim(0, end)
