"""What a log holds: a header, then one line for each step. There is no I/O here."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from edgesched.bundle import Bundle
from edgesched.logs.assets import LONE, Entry
from edgesched.logs.steps import SiteStep, Step, short, timestamp

FORMAT = "edgesched-log"
FORMAT_VERSION = 2  # a log that a reader of version 1 can use still says 1
SIMULATED = "simulated"

_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=lambda scalar: scalar.item()).encode


def to_json(data: object) -> bytes:
    return _to_json(data).encode()


def describe_source(source: str) -> str:
    return "simulated sensors" if source == SIMULATED else source


def _describe(bundle: Bundle) -> Entry:
    model = bundle.model
    return {
        "bundle": bundle.origin,
        "bundle_sha256": bundle.sha256,
        "model": model.name,
        "filter": bundle.contents.filter_name,
        "step_seconds": model.step_seconds,
        "variables": {variable.name: list(variable.values) for variable in model.variables},
        "numbers": {number.name: {"unit": number.unit} for number in model.tracked},
        "sensors": list(model.sensor_index),
        "controls": list(model.control_index),
        "alarms": {alarm.name: alarm.describe(model) for alarm in model.alarms},
        "usual": {each.name: each.values[int(each.initial.argmax()) // each.regimes] for each in model.variables},
    }


def make_header(
    groups: Sequence[tuple[Sequence[str], Bundle, float]],
    *,
    run: str,
    source: str,
    period: float,
    budget: float | None,
    shadow: bool,
) -> Entry:
    """Each group is its assets, their bundle and their weight."""
    own = [{"assets": list(assets), "weight": weight, **_describe(bundle)} for assets, bundle, weight in groups]
    header = {"format": FORMAT, "version": FORMAT_VERSION, "run": run, "source": source, "period": period}
    header |= {"shadow": shadow, "budget": budget, "budget_suspended": shadow}
    if own[0]["assets"] == [LONE]:
        return header | _describe(groups[0][1]) | ({} if own[0]["numbers"] else {"version": 1})
    joined = ("bundle", "bundle_sha256", "model", "filter")
    return header | {key: ", ".join(dict.fromkeys(each[key] for each in own)) for key in joined} | {"groups": own}


def header_line(header: Mapping[str, Any]) -> bytes:
    return to_json({"header": header}) + b"\n"


def _in_full(step: Step) -> Entry:
    posterior = step.posterior
    exact = {"map_probability": posterior.map_probability, "entropy": step.entropy}
    return step.entry | exact | {"marginals": posterior.marginal_lists, "joint": posterior.joint.tolist()}


def make_line(step: SiteStep, header: Entry, *, joint: bool = False, changed_only: bool = False) -> Entry:
    line: Entry = {"step": step.number, "time": timestamp(step.time)}
    if lone := step.assets.get(LONE):
        line |= _in_full(lone) if joint else lone.entry
    else:
        shown = (each for each in step.assets.values() if each.changed or not changed_only)
        assets = {each.asset: _in_full(each) if joint else each.entry for each in shown}
        line |= {"cost": short(step.cost), "flags": step.flags, "assets": assets}
    if step.balance is not None:
        line["balance"] = short(step.balance)
    if step.budget != header["budget"]:
        line["budget"] = step.budget
    if step.removed:
        line["removed"] = step.removed
    return line
