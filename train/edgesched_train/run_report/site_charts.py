"""The sections of a page that show a site, with the assets that need attention first."""

from collections.abc import Mapping

from matplotlib.ticker import MaxNLocator

from edgesched.logs.standing import STATUSES
from edgesched_train.reports.page import Page
from edgesched_train.run_report.asset_charts import AssetCharts
from edgesched_train.run_report.charts import Charts, printable
from edgesched_train.run_report.history import AssetHistory
from edgesched_train.run_report.site_history import SiteHistory

_COLORS = {"alarm": "C3", "blind": "C4", "no_reply": "C7", "degraded": "C1"}
_MOST_ASSETS = 25


class SiteCharts(Charts):
    def __init__(self, page: Page, site: SiteHistory) -> None:
        super().__init__(page, site.timeline)
        self._site, self._figures = site, site.figures()

    def in_full(self, charted: Mapping[str, AssetHistory]) -> None:
        statuses = ", ".join(f"{count:,} {status}" for status, count in self._figures["statuses"].items() if count)
        self.overview(self._figures, {"Assets at the end": statuses})
        self._assets()
        self._over_time()
        for asset, history in charted.items():
            self.page.heading(printable(f"{asset}: {self._site.assets[asset].status}"))
            charts = AssetCharts(self.page, history)
            charts.belief()
            charts.sensor_use()
        self.page.heading("Alarms")
        self.alarm_events(self._site.alarm_events)
        if not self._site.alarm_events:
            self.page.text("No alarm changed.")
        self.flags(self._site.flags, "Times logged")

    def _assets(self) -> None:
        self.page.heading("Assets, with those that need attention first")
        assets, steps, rows = list(self._figures["assets"].items()), self.timeline.steps, []
        for asset, about in assets[:_MOST_ASSETS]:
            standing, by_status = self._site.assets[asset].standing, about["steps_by_status"]
            shares = (by_status.get("alarm", 0), by_status.get("blind", 0), about["steps_powered"])
            status = ", ".join(standing.notices()) if about["status"] != "removed" else ""
            figures = (f"{about['times_raised']:,}", *(f"{count / steps:.1%}" for count in shares))
            rows.append([asset, status or about["status"], *figures, printable(standing.describe(), 56)])
        self.table(["Asset", "At the end", "Alarms", "In alarm", "Blind", "Powered", "Belief"], rows, "")
        if len(assets) > _MOST_ASSETS:
            self.page.text(
                f"{len(assets) - _MOST_ASSETS:,} more are left out. --json lists all, and --asset charts any."
            )

    def _over_time(self) -> None:
        self.page.heading("The site over time")
        with self.page.chart("Assets that need attention, and the cost a step") as figure:
            counts, cost = figure.subplots(2, sharex=True)
            lines = [self.line(counts, STATUSES.index(status), color=color) for status, color in _COLORS.items()]
            counts.legend(lines, list(_COLORS), loc="center left", bbox_to_anchor=(1, 0.5))
            counts.set(title="Assets that need attention", ylim=(0, max(counts.get_ylim()[1], 1.1)))
            counts.yaxis.set_major_locator(MaxNLocator(4, integer=True))
            self.cost(cost, self._site.COST, self._figures["budget"])
            self.time_axis(cost)
