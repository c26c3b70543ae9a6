"""The HTML page of a log."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edgesched.logs import Log
from edgesched_train.reports.page import Page
from edgesched_train.run_report.asset_charts import AssetCharts
from edgesched_train.run_report.charts import printable
from edgesched_train.run_report.history import AssetHistory
from edgesched_train.run_report.parts import read_assets
from edgesched_train.run_report.site_charts import SiteCharts
from edgesched_train.run_report.site_history import SiteHistory
from edgesched_train.run_report.wording import describe_reading

_MOST_PARTS = 12
_ASSETS_CHARTED = 4


def write_page(
    path: str | Path,
    name: str,
    figures: dict[str, Any],
    parts: list[AssetHistory | SiteHistory],
    log: Log,
    assets: Sequence[str] | None,
) -> None:
    page = Page(printable(f"Gateway log: {name}"))
    page.text(describe_reading(figures))
    if len(parts) > 1:
        shown = f" The last {_MOST_PARTS} are shown." * (len(parts) > _MOST_PARTS)
        page.text(f"The log has {len(parts)} parts, which differ in model, in mode or in being simulated.{shown}")
    for part in parts[-_MOST_PARTS:]:
        if isinstance(part, AssetHistory):
            AssetCharts(page, part).in_full()
        else:
            charted = [each for each in assets or part.by_urgency()[:_ASSETS_CHARTED] if each in part.assets]
            SiteCharts(page, part).in_full(read_assets(log, part, charted))
    page.save(path)
