"""Each metric, in Prometheus's text format. docs/reference/monitoring.md lists them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import lru_cache

from edgesched.gateway.problems import PARTS
from edgesched.gateway.totals import RunTotals
from edgesched.logs.standing import Standing, count_statuses
from edgesched.logs.steps import SiteStep

Sample = tuple[Mapping[str, object], float]  # its labels, and its value
Family = tuple[str, str, Iterable[Sample]]  # its name, its meaning, and its samples

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})


def _one(value: float | None) -> list[Sample]:
    return [] if value is None else [({}, value)]


def _by(label: str, values: Mapping[str, float]) -> list[Sample]:
    return [({label: key}, value) for key, value in values.items()]


def gateway_families(totals: RunTotals, step: SiteStep, *, running: bool) -> Iterator[Family]:
    header = totals.header
    about = {key: header[key] for key in ("model", "bundle_sha256", "filter", "source")}
    yield "info", "What is running.", [({**about, "shadow": str(header["shadow"]).lower()}, 1)]
    yield "running", "0 after a clean stop.", _one(running)
    yield "last_step_timestamp_seconds", "When the latest step began.", _one(step.time)
    yield "period_seconds", "The time between steps; 0 is unpaced.", _one(header["period"])
    yield "steps_total", "Steps run.", _one(totals.steps)
    yield "missed_steps_total", "Steps lost to stalls.", _one(totals.missed_steps)
    yield "unanswered_steps_total", "Steps in which a request got no reply.", _one(totals.unanswered)
    yield "readings_total", "Readings that arrived.", _one(totals.readings)
    yield "sensor_steps_total", "Steps in which the sensor was chosen.", _by("sensor", totals.sensor_steps)
    yield "flags_total", "Steps that carried the flag.", _by("flag", totals.flags)
    yield "cost_total", "Cost of the sensors chosen, in the model's units.", _one(totals.cost)
    yield "budget", "The mean cost a step that may be spent.", _one(step.budget)
    yield "budget_balance", "The budget's banked balance.", _one(step.balance)
    yield "problem", "Whether this part is failing.", _by("part", {part: part in totals.problems for part in PARTS})
    yield "dropped_steps_total", "Steps that the output lost.", _by("output", {"log": 0} | totals.dropped)


def _probabilities(asset: Standing) -> Iterator[Sample]:
    for name, chances in asset.probabilities.items():
        yield from (({"variable": name, "value": value}, chance) for value, chance in chances.items())


def _estimates(key: str) -> Callable[[Standing], list[Sample]]:
    return lambda asset: [({"number": name, "unit": each["unit"]}, each[key]) for name, each in asset.estimates.items()]


def _times_read(asset: Standing) -> list[Sample]:
    times = {name: each["last_read"] for name, each in asset.estimates.items()}
    return _by("number", {name: datetime.fromisoformat(time).timestamp() for name, time in times.items() if time})


def _numeric_readings(asset: Standing) -> list[Sample]:
    return _by("sensor", {name: value for name, (value, _) in asset.readings.items() if not isinstance(value, str)})


def _named_readings(asset: Standing) -> list[Sample]:
    return [
        ({"sensor": name, "value": value}, 1) for name, (value, _) in asset.readings.items() if isinstance(value, str)
    ]


def _by_alarm(asset: Standing, holding: list[str]) -> list[Sample]:
    return _by("alarm", {name: name in holding for name in asset.header["alarms"]})


_OF_AN_ASSET: dict[str, tuple[str, Callable[[Standing], Iterable[Sample]]]] = {
    "status": ("1 for its status now.", lambda asset: [({"status": asset.status}, 1)]),
    "link_up": ("Whether the latest request was answered.", lambda asset: _one(asset.is_answering)),
    "degraded": ("Whether some sensor is not well.", lambda asset: _one("degraded" in asset.entry["flags"])),
    "sensor_fault": (
        "1 for what is wrong with the sensor.",
        lambda asset: [({"sensor": name, "fault": fault}, 1) for name, fault in asset.faults.items()],
    ),
    "entropy_nats": ("Entropy of the posterior.", lambda asset: _one(asset.entry["entropy"])),
    "probability": ("Posterior probability of the variable's value.", _probabilities),
    "estimate": ("The number's estimate.", _estimates("value")),
    "estimate_low": ("The lower end of its 90% interval.", _estimates("low")),
    "estimate_high": ("The upper end of its 90% interval.", _estimates("high")),
    "estimate_read_timestamp_seconds": ("When the number was last really read.", _times_read),
    "reading": ("The sensor's latest believed reading.", _numeric_readings),
    "reading_info": ("The sensor's latest believed reading, if it is a word.", _named_readings),
    "reading_timestamp_seconds": (
        "When that reading came.",
        lambda asset: _by("sensor", {name: time for name, (_, time) in asset.readings.items()}),
    ),
    "alarm": ("Whether it is raised.", lambda asset: _by_alarm(asset, asset.alarms)),
    "alarm_blind": ("Whether nothing has shown it for too long.", lambda asset: _by_alarm(asset, asset.blind_alarms)),
    "blind": ("Whether an alarm is blind, or no reading is coming.", lambda asset: _one(asset.is_blind)),
}


@lru_cache(maxsize=256, typed=True)
def _label(key: str, value: object) -> str:
    return f'{key}="{str(value).translate(_ESCAPES)}"'


def _labels(labels: Mapping[str, object]) -> str:
    pairs = ",".join(map(_label, labels, labels.values()))
    return pairs and "{" + pairs + "}"


def _lines(name: str, samples: Iterable[Sample], **common: str) -> str:
    return "".join([f"edgesched_{name}{_labels({**common, **labels})} {value:.15g}\n" for labels, value in samples])


def _with_heading(name: str, meaning: str, lines: str) -> str:
    kind = "counter" if name.endswith("_total") else "gauge"
    return lines and f"# HELP edgesched_{name} {meaning}\n# TYPE edgesched_{name} {kind}\n{lines}"


class Renderer:
    """Most assets of a site stand as they did at the last write, so their lines are kept."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[Standing, list[str]]] = {}  # by asset, with its lines of each family

    def __call__(self, own: Iterable[Family], assets: Mapping[str, Standing]) -> str:
        counts = "assets", "Assets with this status.", _by("status", count_statuses(assets.values()))
        parts = [_with_heading(name, meaning, _lines(name, samples)) for name, meaning, samples in (*own, counts)]
        by_family = zip(*map(self._lines_of, assets, assets.values()), strict=True)
        for (name, (meaning, _)), lines in zip(_OF_AN_ASSET.items(), by_family, strict=False):
            parts.append(_with_heading(name, meaning, "".join(lines)))
        return "".join(parts)

    def _lines_of(self, asset: str, standing: Standing) -> list[str]:
        """A lone asset's have no `asset` label."""
        if asset not in self._kept or self._kept[asset][0] is not standing:
            whose = {"asset": asset} if asset else {}
            lines = [_lines(name, samples(standing), **whose) for name, (_, samples) in _OF_AN_ASSET.items()]
            self._kept[asset] = standing, lines
        return self._kept[asset][1]
