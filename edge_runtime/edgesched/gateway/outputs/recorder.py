"""The log, as an output."""

from typing import Any

from edgesched.bundle import Bundle
from edgesched.gateway.outputs.base import Output
from edgesched.gateway.totals import RunTotals
from edgesched.logs.lines import make_line, to_json
from edgesched.logs.steps import SiteStep
from edgesched.logs.writer import Sink


class Recorder(Output):
    """Logs each step, and raises the gateway's own alarm while it cannot."""

    def __init__(self, sink: Sink, totals: RunTotals, *, joint: bool) -> None:
        self._sink, self._totals, self._joint = sink, totals, joint

    def begin(self, bundle: Bundle, header: dict[str, Any]) -> None:
        self._header = header
        self._sink.begin(header)

    def write_site(self, step: SiteStep) -> None:
        self._sink.write(to_json(make_line(step, self._header, joint=self._joint)) + b"\n")
        self.idle()

    def idle(self) -> None:
        sink, problems = self._sink, self._totals.problems
        stopped, untidy = sink.problem, sink.upkeep_problem
        if stopped or untidy or "log" in problems:
            self._totals.dropped["log"] = sink.dropped
            began = "ALARM: logging has stopped ({}). The loop goes on, and counts what is dropped."
            if not stopped:
                began = "ALARM: the logs are not being synced, compressed or pruned ({})."
            problems.note(
                "log", stopped or untidy, began, f"Logging has resumed; {sink.dropped:,} steps dropped so far."
            )

    def close(self) -> None:
        self._sink.close()
        self.idle()
        self._totals.dropped["log"] = self._sink.dropped
