"""What to do about a check's findings, as commands that can be pasted."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edgesched.bundle import Bundle
from edgesched.model import Model
from edgesched_models.checking.results import Check
from edgesched_models.recordings import Logs
from edgesched_models.recordings.account import some
from edgesched_models.recordings.options import log_list


def next_steps(bundle: Bundle, logs: Logs, log_options: Mapping[str, Any], found: Check) -> list[str]:
    if found.fits:
        unread = [name for name, each in found.sensors.items() if each.verdict == "too few readings"]
        return [f"To check {', '.join(unread)} too, log a shadow run, which reads every sensor."] if unread else []
    if found.odd_assets:
        return [f"The model fits the other assets, so look at {some(found.odd_assets)}, and at the sensors there."]
    record = bundle.contents.training
    model = str(record.get("model_file") or "MODEL.toml")
    paths = [str(each) if isinstance(each, str | Path) else "LOG" for each in log_list(logs)]
    policy = ["--policy", record["policy"]] if record.get("policy", "network") != "network" else []
    output = bundle.origin.removeprefix("built-in ")
    first = (
        "An alarm stands, so look at the machine first."
        if found.alarms
        else f"Look at {', '.join(found.misfits)} first."
    )
    return [
        f"{first} If nothing is broken, update the model and train it again:",
        shlex.join(["edgesched", "fit", *paths, *_words(log_options), "--update", model]),
        shlex.join(["edgesched", "train", model, "-o", output, *record.get("options", ()), *policy]),
    ]


def levels_notes(model: Model, assets: list[str]) -> list[str]:
    unknown = model.without_levels(assets)
    if unknown == [""]:
        return [
            "The model has levels for each asset, and these logs name none, so only large changes show. Give --asset."
        ]
    advice = "so only large changes show there. Add them with `edgesched fit --update`."
    return [f"The model has no levels for {some(unknown)}, {advice}"] if unknown else []


def _words(log_options: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in log_options.items():
        option = "--from" if name == "since" else f"--{name.replace('_', '-')}"
        values = list(map(str, value)) if isinstance(value, list | tuple) else [] if value is None else [str(value)]
        words += [f"{option}={each}" for each in (values if name == "missing" else filter(None, [",".join(values)]))]
    return words
