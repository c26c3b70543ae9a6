"""What to do about a check's findings, as commands that can be pasted."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edgesched.bundle import Bundle
from edgesched_models.checking.results import SensorCheck, StandingAlarm
from edgesched_models.recordings import Logs
from edgesched_models.recordings.options import log_list

_NAMED_ASSETS = 5


def next_steps(
    bundle: Bundle,
    logs: Logs,
    log_options: Mapping[str, Any],
    sensors: dict[str, SensorCheck],
    alarms: list[StandingAlarm],
    asset_count: int,
) -> list[str]:
    misfits = {name: each for name, each in sensors.items() if each.verdict == "does not fit"}
    assets = list(dict.fromkeys(asset for each in misfits.values() for asset in each.assets))
    if not misfits:
        unread = [name for name, each in sensors.items() if each.verdict == "too few readings"]
        return [f"To check {', '.join(unread)} too, log a shadow run, which reads every sensor."] if unread else []
    if 0 < len(assets) <= asset_count / 2:
        named = ", ".join(assets[:_NAMED_ASSETS]) + (" and others" if assets[_NAMED_ASSETS:] else "")
        return [f"The model fits the other assets, so look at {named}, and at the sensors there."]
    record = bundle.contents.training
    model = str(record.get("model_file") or "MODEL.toml")
    paths = [str(each) if isinstance(each, str | Path) else "LOG" for each in log_list(logs)]
    policy = ["--policy", record["policy"]] if record.get("policy", "network") != "network" else []
    output = bundle.origin.removeprefix("built-in ")
    first = "An alarm stands, so look at the machine first." if alarms else f"Look at {', '.join(misfits)} first."
    return [
        f"{first} If nothing is broken, update the model and train it again:",
        shlex.join(["edgesched", "fit", *paths, *_words(log_options), "--update", model]),
        shlex.join(["edgesched", "train", model, "-o", output, *record.get("options", ()), *policy]),
    ]


def _words(log_options: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in log_options.items():
        option = "--from" if name == "since" else f"--{name.replace('_', '-')}"
        values = list(map(str, value)) if isinstance(value, list | tuple) else [] if value is None else [str(value)]
        words += [f"{option}={each}" for each in (values if name == "missing" else filter(None, [",".join(values)]))]
    return words
