"""Scoring a gateway's log against a simulated node's."""

import json
from dataclasses import dataclass
from pathlib import Path

from edgesched.errors import InputError
from edgesched.logs import read_log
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
    steps = unanswered = readings = wrong = hits = guesses = 0
    for _, line in read_log(Path(gateway_log)):
        sample = by_step.get(line["step"], {"readings": {}, "truth": {}})
        steps += 1
        unanswered += "no_reply" in line["flags"] or "link_down" in line["flags"]
        readings += len(line["readings"])
        wrong += sum(sample["readings"].get(name) != value for name, value in line["readings"].items())
        guesses += len(sample["truth"].keys() & line["map_state"].keys())
        hits += sum(line["map_state"].get(name) == value for name, value in sample["truth"].items())
    return Score(steps, unanswered, readings, wrong, len(samples) - len(by_step), hits / guesses if guesses else None)


def _read_samples(path: str | Path) -> list[Entry]:
    with file_errors(path, "read"), open(path, "rb") as file:
        try:
            return [{key: entry[key] for key in ("step", "readings", "truth")} for entry in map(json.loads, file)]
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path}: is not a log from `edgesched sim --log`.") from None
