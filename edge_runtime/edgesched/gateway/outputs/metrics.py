"""Metrics in a text file, for node_exporter's textfile collector."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from edgesched.errors import InputError
from edgesched.gateway.loop import Notify, Output
from edgesched.gateway.totals import RunTotals
from edgesched.links.base import Delivery
from edgesched.logs.lines import Step
from edgesched.storage.files import check_kind, write_atomically
from edgesched.storage.worker import Worker

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})
_FALLIBLE = ("log", "checkpoint", "mqtt", "control", "reload")


def _labels(**labels: object) -> str:
    return "{" + ",".join(f'{key}="{str(value).translate(_ESCAPES)}"' for key, value in labels.items()) + "}"


def _by(label: str, values: Mapping[str, float]) -> dict[str, float]:
    return {_labels(**{label: key}): value for key, value in values.items()}


def _families(totals: RunTotals, step: Step, running: bool) -> Iterator[tuple[str, str, float | dict[str, float]]]:
    header, model = totals.header, totals.bundle.model
    about = {key: header[key] for key in ("model", "bundle_sha256", "filter", "source")}
    yield "info", "What is running.", {_labels(**about, shadow=str(header["shadow"]).lower()): 1}
    yield "running", "0 after a clean stop.", running
    yield "last_step_timestamp_seconds", "When the latest step began.", step.time
    yield "period_seconds", "The time between steps; 0 is unpaced.", header["period"]
    yield "steps_total", "Steps run.", totals.steps
    yield "missed_steps_total", "Steps lost to stalls.", totals.missed_steps
    yield "unanswered_steps_total", "Steps with no reply from the node.", totals.unanswered
    yield "link_up", "Whether the node answered the latest step.", step.delivery is Delivery.ANSWERED
    yield "readings_total", "Readings that arrived.", totals.readings
    yield "sensor_steps_total", "Steps in which the sensor was chosen.", _by("sensor", totals.sensor_steps)
    yield "flags_total", "Steps that carried the flag.", _by("flag", totals.flags)
    yield "cost_total", "Cost of the sensors chosen, in the model's units.", totals.cost
    if step.balance is not None:
        yield "budget_balance", "The budget's banked balance.", step.balance
    yield "degraded", "Whether some sensor is not being believed.", step.posterior.degraded
    yield "entropy_nats", "Entropy of the posterior.", step.entropy
    marginals = step.posterior.marginals.items()
    yield (
        "probability",
        "Posterior probability of the variable's value.",
        {_labels(variable=name, value=value): chance for name, each in marginals for value, chance in each.items()},
    )
    yield "alarm", "Whether it is raised.", _by("alarm", {each.name: each.name in step.alarms for each in model.alarms})
    yield "problem", "Whether this part is failing.", _by("part", {part: part in totals.problems for part in _FALLIBLE})
    yield "dropped_steps_total", "Steps that the output lost.", _by("output", {"log": 0} | totals.dropped)


def render(totals: RunTotals, step: Step, *, running: bool) -> str:
    lines = []
    for name, meaning, samples in _families(totals, step, running):
        if labelled := samples if isinstance(samples, dict) else {"": samples}:
            lines.append(f"# HELP edgesched_{name} {meaning}")
            lines.append(f"# TYPE edgesched_{name} {'counter' if name.endswith('_total') else 'gauge'}")
            lines.extend(f"edgesched_{name}{labels} {value:.15g}" for labels, value in labelled.items())
    return "\n".join(lines) + "\n"


class MetricsFile(Output):
    def __init__(
        self, path: Path, seconds: float, totals: RunTotals, monotonic: Callable[[], float], notify: Notify
    ) -> None:
        if os.path.isdir(path):
            raise InputError(f"{path}: is a folder. Give --metrics a file name, such as {path / 'edgesched.prom'}.")
        check_kind(path, ".prom")
        self._path, self._seconds, self._totals, self._monotonic, self._notify = (
            path,
            seconds,
            totals,
            monotonic,
            notify,
        )
        self._worker = Worker("metrics")
        self._due = float("-inf")
        self._alarms: tuple[str, ...] = ()

    def write(self, step: Step) -> None:
        if step.alarms != self._alarms:
            self._alarms, self._due = step.alarms, float("-inf")
        self.idle()

    def idle(self) -> None:
        if self._totals.last and (now := self._monotonic()) >= self._due and not self._worker.backlog:
            self._due = now + self._seconds
            self._worker.submit(partial(self._store, render(self._totals, self._totals.last, running=True)))

    def close(self) -> None:
        if self._totals.last:
            self._worker.submit(partial(self._store, render(self._totals, self._totals.last, running=False)))
        self._worker.close()

    def _store(self, text: str) -> None:
        problems = self._totals.problems
        try:
            write_atomically(self._path, text.encode(errors="replace"), durable=False)
        except InputError as error:
            if "metrics" not in problems:
                self._notify(f"{error} The loop goes on without metrics, and keeps trying.")
            problems["metrics"] = str(error)
        else:
            problems.pop("metrics", None)
