"""The sections of a page that show one asset."""

import numpy as np

from edgesched.logs.standing import describe_estimate
from edgesched_train.reports.page import Page
from edgesched_train.run_report.charts import Charts, printable, when
from edgesched_train.run_report.history import AssetHistory

_MOST_PANELS = 12
_MOST_LINES = 8


class AssetCharts(Charts):
    def __init__(self, page: Page, history: AssetHistory) -> None:
        super().__init__(page, history.timeline)
        self._history, self._layout, self._figures = history, history.layout, history.figures()

    def in_full(self) -> None:
        figures = self._figures
        rows = {"Alarms raised at the end": ", ".join(figures["alarms"]) or "none"}
        if figures["blind"]:
            rows["Alarms that are BLIND at the end"] = ", ".join(figures["blind"])
        for name, estimate in figures["estimates"].items():
            rows[f"{name} at the end"] = describe_estimate(estimate)
            rows[f"{name} last read (UTC)"] = when(estimate["last_read"] or "never")
        if self._layout.variables:
            rows["Mean entropy (nats)"] = f"{figures['entropy']:.3f}"
        self.overview(figures, rows)
        self.page.heading("Probabilities over time" if self._layout.variables else "Estimates over time")
        self.belief()
        self._sensors()
        self._alarms()
        self.flags(self._history.flags, "Steps")

    def belief(self) -> None:
        if self._layout.variables:
            self._marginals()
        if self._layout.numbers:
            self._estimates()

    def sensor_use(self) -> None:
        self.heat_map("Share of steps chosen", [(column, name) for name, column in self._layout.sensors.items()])

    def _marginals(self) -> None:
        # Of two values the second tells all.
        rows = {
            name: list(enumerate(values, self._layout.variables[name]))[len(values) == 2 :]
            for name, values in self._layout.values.items()
        }
        if len(rows) > _MOST_PANELS or any(len(each) > _MOST_LINES for each in rows.values()):
            self.heat_map(
                "Probability", [(row, f"{name} = {value}") for name, each in rows.items() for row, value in each]
            )
            return
        with self.page.chart("Probability of each variable's values", 0.6 + 1.05 * len(rows)) as figure:
            panels = figure.subplots(len(rows), sharex=True, squeeze=False)[:, 0]
            for axes, (name, each) in zip(panels, rows.items(), strict=True):
                lines = [self.line(axes, row) for row, _ in each]
                axes.set(ylim=(-0.04, 1.04), yticks=(0, 1))
                axes.set_title(printable(f"P({name} = {each[0][1]})" if len(each) == 1 else name, 80), fontsize=10)
                if len(each) > 1:
                    names = [printable(value, 20) for _, value in each]
                    axes.legend(lines, names, loc="center left", bbox_to_anchor=(1, 0.5), ncols=1 + (len(each) > 4))
            self.time_axis(panels[-1])

    def _estimates(self) -> None:
        numbers = list(self._layout.numbers.items())[:_MOST_PANELS]
        with self.page.chart("Each number's estimate and interval", 0.6 + 2 * len(numbers)) as figure:
            panels = figure.subplots(len(numbers), sharex=True, squeeze=False)[:, 0]
            for axes, (name, row) in zip(panels, numbers, strict=True):
                self.line(axes, row, (row + 1, row + 2))
                share_read = self.means[row + 3]
                axes.plot(self.middles, self.means[row + 4] / np.where(share_read > 0, share_read, np.nan), "k.", ms=3)
                axes.set_title(f"{printable(name, 60)}: shading is the 90% interval, and dots are reads", fontsize=10)
                axes.set_ylabel(printable(self._figures["estimates"][name]["unit"], 20))
            self.time_axis(panels[-1])

    def _sensors(self) -> None:
        has_entropy = bool(self._layout.variables)
        self.page.heading("Sensor use, cost and entropy" if has_entropy else "Sensor use and cost")
        self.sensor_use()
        with self.page.chart("Cost a step" + ", and entropy" * has_entropy, 1.9 + 1.5 * has_entropy) as figure:
            panels = figure.subplots(1 + has_entropy, sharex=True, squeeze=False)[:, 0]
            self.cost(panels[0], self._layout.COST, self._figures["budget"])
            if has_entropy:
                self.line(panels[1], self._layout.ENTROPY)
                panels[1].set(title="Entropy (nats)", ylim=(0, None))
            self.time_axis(panels[-1])
        use = self._figures["sensor_use"].items()
        self.table(["Sensor", "Share of steps chosen"], [[name, f"{share:.1%}"] for name, share in use], "")

    def _alarms(self) -> None:
        raised, counts = self._history.alarm_steps, self._figures["flags"]
        blind = [flag.removeprefix("blind:") for flag in counts if flag.startswith("blind:")]
        rows = [
            [
                name,
                *(
                    f"{n:,}"
                    for n in (counts.get(f"alarm_raised:{name}", 0), raised[name], counts.get(f"blind:{name}", 0))
                ),
            ]
            for name in dict.fromkeys([*dict(raised.most_common()), *blind])
        ]
        self.page.heading("Alarms")
        self.table(["Alarm", "Times raised", "Steps raised", "Steps blind"], rows, "No alarm was raised, or blind.")
        self.alarm_events(self._history.alarm_events)
