"""`edgesched report`: what a gateway's logs show, as figures, an HTML page and CSV."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edgesched.errors import InputError, unknown_name
from edgesched.logs import read_log
from edgesched.logs.names import SUFFIXES
from edgesched.storage.files import check_replaceable, check_writable
from edgesched_train.reports.page_path import check_page_path
from edgesched_train.run_report.parts import Progress, read_parts
from edgesched_train.run_report.site_history import SiteHistory
from edgesched_train.run_report.table import is_table, write_csv

__all__ = ["report"]


def report(
    logs: str | Path,
    html: str | Path | None = None,
    csv: str | Path | None = None,
    progress: Progress | None = None,
    *,
    assets: Sequence[str] | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """The figures of a log file or folder. Only the `html` page needs the [train] extra.

    Of a site, the page charts and the CSV holds the `assets` that are named. By default the page charts those that
    most need attention, and the CSV holds all.
    """
    _check_outputs(logs, html, csv, force=force)
    if html:
        from edgesched_train.run_report.pages import write_page  # so that a missing extra is named before any wait
    log = read_log(logs)
    parts, unusable = read_parts(log, progress)
    damage = {"torn_lines": log.torn_lines + unusable, "nul_runs": log.nul_runs}
    if not parts:
        raise InputError(
            f"{logs}: holds no steps under a header ({damage['torn_lines']:,} other lines). "
            "Give the folder that `edgesched run` logs to."
        )
    known = dict.fromkeys(asset for part in parts if isinstance(part, SiteHistory) for asset in part.assets)
    for asset in assets or ():
        if asset not in known:
            raise InputError(f"{logs}: {unknown_name('asset', asset, known)}")
    figures = {
        "files": len(log.files),
        "steps": sum(part.timeline.steps for part in parts),
        **damage,
        "parts": [part.figures() for part in parts],
    }
    if html:
        write_page(html, str(logs), figures, parts, log, assets)
    if csv:
        write_csv(Path(csv), log, [header for part in parts for header in part.timeline.headers.values()], assets)
    return figures


def _check_outputs(logs: str | Path, html: str | Path | None, csv: str | Path | None, *, force: bool) -> None:
    for output in filter(None, (html, csv)):
        if str(output).endswith(SUFFIXES) or Path(output).resolve() == Path(logs).resolve():
            raise InputError(f"{output}: is the name of a log. Give the report another.")
    if html and csv and Path(html).resolve() == Path(csv).resolve():
        raise InputError(f"{csv}: cannot be both the page and the CSV file. Give them different names.")
    if html:
        check_page_path(html, force=force)
    if csv:
        check_writable(csv, ".csv")
        check_replaceable(csv, "a table of steps", is_table, force=force)
