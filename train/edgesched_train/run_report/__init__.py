"""`edgesched report`: what a gateway's logs show, as figures, an HTML page and CSV."""

from pathlib import Path
from typing import Any

from edgesched.errors import InputError
from edgesched.logs import read_log
from edgesched.logs.names import SUFFIXES
from edgesched.storage.files import check_writable
from edgesched_train.run_report.history import Progress, read_histories
from edgesched_train.run_report.table import write_csv

__all__ = ["report"]


def report(
    logs: str | Path, html: str | Path | None = None, csv: str | Path | None = None, progress: Progress | None = None
) -> dict[str, Any]:
    """The figures of a log file or folder. Only the `html` page needs the [train] extra."""
    for output, suffix in ((html, ".html"), (csv, ".csv")):
        if not output:
            continue
        if str(output).endswith(SUFFIXES) or Path(output).resolve() == Path(logs).resolve():
            raise InputError(f"{output}: is the name of a log. Give the report another.")
        check_writable(output, suffix)
    if html and csv and Path(html).resolve() == Path(csv).resolve():
        raise InputError(f"{csv}: cannot be both the page and the CSV file. Give them different names.")
    if html:
        from edgesched_train.run_report.charts import write_page  # so that a missing extra is named before any wait
    log = read_log(logs)
    histories, unusable = read_histories(log, progress)
    damage = {"torn_lines": log.torn_lines + unusable, "nul_runs": log.nul_runs}
    if not histories:
        raise InputError(
            f"{logs}: holds no steps under a header ({damage['torn_lines']:,} other lines). "
            "Give the folder that `edgesched run` logs to."
        )
    figures = {
        "files": len(log.files),
        "steps": sum(history.steps for history in histories),
        **damage,
        "parts": [history.figures() for history in histories],
    }
    if html:
        write_page(html, str(logs), figures, histories)
    if csv:
        write_csv(Path(csv), log, histories)
    return figures
