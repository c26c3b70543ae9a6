"""Metrics in a text file, for node_exporter's textfile collector."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from edgesched.errors import InputError
from edgesched.gateway.outputs.base import Output
from edgesched.gateway.outputs.metric_families import Family, Renderer, gateway_families
from edgesched.gateway.totals import RunTotals
from edgesched.logs.standing import Standing
from edgesched.logs.steps import SiteStep, Step
from edgesched.storage.files import check_replaceable, write_atomically
from edgesched.storage.worker import Worker

_SHORTEST_GAP = 1.0  # seconds between writes that alarms bring forward


def check_metrics_path(path: Path, *, force: bool) -> None:
    if os.path.isdir(path):
        raise InputError(f"{path}: is a folder. Give --metrics a file name, such as {path / 'edgesched.prom'}.")
    # The file is not synced, so a power cut can leave it as NUL bytes.
    check_replaceable(
        path, "a metrics file", lambda head: head.startswith(b"# HELP edgesched_") or not any(head), force=force
    )


class MetricsFile(Output):
    def __init__(self, path: Path, seconds: float, totals: RunTotals, monotonic: Callable[[], float]) -> None:
        self._path, self._seconds, self._totals, self._monotonic = path, seconds, totals, monotonic
        self._worker, self._render = Worker("metrics"), Renderer()
        self._due = self._written = float("-inf")
        self._failure: str | None = None
        self._news: object = None  # as last written
        self._alarms: dict[str, object] = {}

    def write(self, step: Step) -> None:
        alarms = step.alarms, self._totals.assets[step.asset].is_blind
        if self._alarms.get(step.asset) != alarms:
            self._alarms[step.asset], self._due = alarms, min(self._due, self._written + _SHORTEST_GAP)

    def write_site(self, step: SiteStep) -> None:
        super().write_site(step)
        self.idle()

    def idle(self) -> None:
        """Between two steps there is news only if a problem has come or gone."""
        totals = self._totals
        if (now := self._monotonic()) >= self._due and not self._worker.backlog and totals.latest:
            news = totals.steps, set(totals.problems)
            if news != self._news or self._failure:
                self._written, self._due, self._news = now, now + self._seconds, news
                self._submit(running=True)
        self._report()

    def close(self) -> None:
        self._submit(running=False)
        self._worker.close()
        self._report()

    def _report(self) -> None:
        reason = self._worker.crash or self._failure
        self._totals.problems.note("metrics", reason, "{}. The loop goes on without metrics, and keeps trying.")

    def _submit(self, *, running: bool) -> None:
        """A large site takes a while to render, so the worker does that, from copies."""
        if step := self._totals.latest:
            own = list(gateway_families(self._totals, step, running=running))
            self._worker.submit(partial(self._store, own, dict(self._totals.assets)))

    def _store(self, own: list[Family], assets: dict[str, Standing]) -> None:
        text = self._render(own, assets)
        try:
            write_atomically(self._path, text.encode(errors="replace"), durable=False)
        except InputError as error:
            self._failure = str(error)
        else:
            self._failure = None
