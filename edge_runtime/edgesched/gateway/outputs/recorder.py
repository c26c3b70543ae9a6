"""The outputs that keep a record: the log, and notes on screen."""

from typing import Any

from edgesched.bundle import Bundle
from edgesched.gateway.loop import Notify, Output
from edgesched.gateway.totals import RunTotals
from edgesched.logs.lines import LineEncoder, Step
from edgesched.logs.writer import Sink
from edgesched.watch.alarms import CLEARED, RAISED


class Recorder(Output):
    """Logs each step, and raises the gateway's own alarm while it cannot."""

    def __init__(self, sink: Sink, totals: RunTotals, notify: Notify, *, joint: bool) -> None:
        self._sink, self._totals, self._notify, self._joint = sink, totals, notify, joint
        self._is_failing = False

    def begin(self, bundle: Bundle, header: dict[str, Any]) -> None:
        self._encode = LineEncoder(bundle.model, joint=self._joint)
        self._sink.begin(header)

    def write(self, step: Step) -> None:
        self._sink.write(self._encode(step))
        self.idle()

    def idle(self) -> None:
        problem = self._sink.problem
        if problem:
            if not self._is_failing:
                self._notify(f"ALARM: logging has stopped ({problem}). The loop goes on, and counts what is dropped.")
            self._totals.problems["log"] = problem
        elif self._is_failing:
            self._notify(f"Logging has resumed; {self._sink.dropped:,} steps dropped so far.")
            del self._totals.problems["log"]
        else:
            return
        self._is_failing = bool(problem)
        self._totals.dropped["log"] = self._sink.dropped

    def close(self) -> None:
        self._sink.close()
        self.idle()
        self._totals.dropped["log"] = self._sink.dropped


class Announcer(Output):
    """Says when an alarm or a sensor's health changes."""

    def __init__(self, notify: Notify) -> None:
        self._notify = notify
        self._degraded = False

    def write(self, step: Step) -> None:
        for flag in step.flags:
            if flag.startswith(RAISED):
                self._notify(f"Step {step.number}: ALARM {flag.removeprefix(RAISED)} is raised.")
            elif flag.startswith(CLEARED):
                self._notify(f"Step {step.number}: alarm {flag.removeprefix(CLEARED)} has cleared.")
        if ("degraded" in step.flags) != self._degraded:
            self._degraded = not self._degraded
            news = ", ".join(step.posterior.flags) if self._degraded else "all sensors are believed again"
            self._notify(f"Step {step.number}: {news}.")
