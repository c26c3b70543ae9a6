"""What to do about a check's findings, as commands that can be pasted."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edgesched.bundle import Bundle
from edgesched.watch.unknown_assets import levels_notes
from edgesched_models.checking.results import Check
from edgesched_models.fitting.unlabelled.healthy.change_model import is_change_model
from edgesched_models.recordings import Logs
from edgesched_models.recordings.account import some
from edgesched_models.recordings.options import log_list


def next_steps(bundle: Bundle, logs: Logs, log_options: Mapping[str, Any], found: Check) -> list[str]:
    if found.fits:
        unread = [name for name, each in found.sensors.items() if each.verdict == "too few readings"]
        return [f"To check {', '.join(unread)} too, log a shadow run, which reads every sensor."] if unread else []
    steps = levels_notes(bundle.model, found.without_levels)
    if found.odd_assets:
        steps.append(f"Look at {some(found.odd_assets)}, and at the sensors there.")
    if found.without_levels == [""]:
        return [*steps, "Give --asset, with the column that names it."]
    if found.odd_assets and not found.without_levels:
        return [*steps, "If one is sound as it now is, say so with `edgesched fit --update --events`."]
    record = bundle.contents.training
    model = str(record.get("model_file") or "MODEL.toml")
    paths = [str(each) if isinstance(each, str | Path) else "LOG" for each in log_list(logs)]
    policy = ["--policy", record["policy"]] if record.get("policy", "network") != "network" else []
    output = bundle.origin.removeprefix("built-in ")
    events = []
    if found.odd_assets or not found.misfits:
        steps.append("To add the new assets, update the model and train it again:")
    elif found.alarms and is_change_model(bundle.model):
        events = ["--events", "events.csv"]
        steps.append(
            "An alarm stands, so look at the machine first. If nothing is broken, write events.csv with a `time` after "
            "the change and the `condition` normal. Then update the model and train it again:"
        )
    else:
        where = "An alarm stands, so look at the machine" if found.alarms else f"Look at {', '.join(found.misfits)}"
        steps.append(f"{where} first. If nothing is broken, update the model and train it again:")
    return [
        *steps,
        shlex.join(["edgesched", "fit", *paths, *_words(log_options), "--update", model, *events]),
        shlex.join(["edgesched", "train", model, "-o", output, *record.get("options", ()), *policy]),
    ]


def _words(log_options: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in log_options.items():
        option = "--from" if name == "since" else f"--{name.replace('_', '-')}"
        values = list(map(str, value)) if isinstance(value, list | tuple) else [] if value is None else [str(value)]
        words += [f"{option}={each}" for each in (values if name == "missing" else filter(None, [",".join(values)]))]
    return words
