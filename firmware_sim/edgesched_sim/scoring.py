"""Scoring a gateway's log against a simulated node's."""

import json
from dataclasses import dataclass
from pathlib import Path

from edgesched.errors import InputError
from edgesched.links.panel import full_name
from edgesched.logs import read_log
from edgesched.logs.assets import asset_entries, asset_headers, is_site
from edgesched.logs.reader import Entry
from edgesched.storage.files import file_errors


@dataclass(frozen=True)
class Score:
    steps: int
    unanswered: int
    readings: int
    wrong_readings: int  # in the gateway's log, and not in the node's
    sampled_twice: int  # steps
    accuracy: float | None  # of the most probable state, per variable, where the node knew the truth


def score(gateway_log: str | Path, node_log: str | Path) -> Score:
    """Both logs must be of the same single run, as they are joined by step number."""
    samples = _read_samples(node_log)
    by_step = {sample["step"]: sample for sample in samples}
    guessed: Entry = {}  # a site logs an asset only when it changes
    steps = unanswered = readings = wrong = hits = guesses = 0
    for header, line in read_log(Path(gateway_log)):
        sample = by_step.get(line["step"], {"readings": {}, "truth": {}})
        entries, is_shared = asset_entries(header, line), is_site(header) and len(asset_headers(header)) > 1
        steps += 1
        unanswered += any(flag in ("no_reply", "link_down") for entry in entries.values() for flag in entry["flags"])
        for asset, entry in entries.items():
            owner = asset * is_shared
            readings += len(entry["readings"])
            wrong += sum(
                sample["readings"].get(full_name(owner, name)) != each for name, each in entry["readings"].items()
            )
            guessed |= {full_name(owner, name): value for name, value in entry["map_state"].items()}
        known = sample["truth"].keys() & guessed.keys()
        guesses += len(known)
        hits += sum(guessed[name] == sample["truth"][name] for name in known)
    return Score(steps, unanswered, readings, wrong, len(samples) - len(by_step), hits / guesses if guesses else None)


def _read_samples(path: str | Path) -> list[Entry]:
    with file_errors(path, "read"), open(path, "rb") as file:
        try:
            return [{key: entry[key] for key in ("step", "readings", "truth")} for entry in map(json.loads, file)]
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path}: is not a log from `edgesched sim --log`.") from None
