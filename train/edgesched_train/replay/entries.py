"""The policies that a replay plays, and the `train` command that builds each."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from edgesched.bundle import Blueprint, Bundle
from edgesched.errors import InputError, unknown_name
from edgesched.policies import Timer
from edgesched.policies.rules import Choices
from edgesched_train.baselines import Baseline, baselines_for
from edgesched_train.settings import PolicyKind


def make_entries(contents: Blueprint, names: Sequence[str] | None, seed: int, progress: bool) -> dict[str, Baseline]:
    """The bundle and the named policies. By default: all sensors, no reads, and all that `train` can export."""
    baselines = baselines_for(contents, seed)
    known = ["bundle", "all_sensors", *baselines.names()]
    for name in names or ():
        if name not in (*known, "timer", "greedy"):
            raise InputError(f"--policies: {unknown_name('policy', name, known)}")
    usual = [name for name in known if name in ("all_sensors", "no_reads", *get_args(PolicyKind))]
    wanted = usual if names is None else names
    entries = {"bundle": Baseline(contents.policy, contents.choices)}
    if "all_sensors" in wanted:
        schedule = contents.model.schedule
        asked = [at for at in range(len(contents.model.sensors)) if at not in (*schedule.always, *schedule.passive)]
        entries["all_sensors"] = Baseline(Timer((0,)), Choices((tuple(asked),), guards=False))
    return entries | baselines.make([name for name in dict.fromkeys(wanted) if name not in entries], progress)


def export_command(bundle: Bundle, name: str, seed: int) -> str | None:
    """What builds exactly the policy that `make_entries` gives this name; None if nothing does."""
    if name not in get_args(PolicyKind):
        return None
    training = bundle.contents.training
    model_file = training.get("model_file") or "MODEL.toml"
    if (beside := Path(bundle.origin).parent / model_file).is_file():  # a bundle records its name, and no path
        model_file = str(beside)
    output = f"{model_file.removesuffix('.toml')}-{name}.msgpack"
    options = [*training.get("options", []), *(["--seed", str(seed)] if seed else [])]
    return shlex.join(["edgesched", "train", model_file, "-o", output, "--policy", name, *options])
