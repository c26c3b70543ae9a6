"""Which policy to deploy: the simplest that the logs cannot tell from the best."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from edgesched.bundle import Blueprint, Bundle
from edgesched.policies import Network, Timer
from edgesched_train.baselines import Baseline
from edgesched_train.replay.figures import Scorecard, Sums

# Simplest first, each with the `train --policy` that exports it.
_EXPORTS = {"best_fixed": "rota", "best_rota": "rota", "timer": "timer", "greedy": "greedy"}
_SIMPLICITY = ("rota", "timer", "greedy", "network")
_DEARER = 1.1  # without a budget, a policy may cost this many times the bundle's
# Figure -> whether more is better, and the shortfall that rules out a tie however few the logs.
_COMPARED = {"accuracy": (True, 0.01), "log_loss": (False, 0.1), "events_caught": (True, 0.1)}


@dataclass(frozen=True)
class Recommendation:
    policy: str
    reason: str
    command: str | None = None  # None where there is nothing to export


def recommend(bundle: Bundle, entries: dict[str, Baseline], sums: dict[str, Sums], card: Scorecard) -> Recommendation:
    contents = bundle.contents
    if len(entries) == 1:
        return Recommendation("bundle", "Only the bundle was replayed. Leave out --policies to compare it with others.")

    def mean(name: str, figure: str) -> float:
        return card.estimate(sums[name][figure]).mean

    def clearly_behind(name: str, other: str, figure: str, tolerance: float = float("inf")) -> bool:
        lead = card.estimate(sums[other][figure], sums[name][figure])
        shortfall = lead.mean if _COMPARED[figure][0] else -lead.mean
        return shortfall > min(lead.ci95 + 1e-9, tolerance) or shortfall > tolerance

    most_cost = max(contents.choices.budget or 0, _DEARER * mean("bundle", "cost")) + 1e-9
    kinds = {name: _kind(name, contents) for name in (*_EXPORTS, "greedy_entropy", "greedy_map", "bundle")}
    kinds = {name: kind for name, kind in kinds.items() if kind and name in sums and mean(name, "cost") <= most_cost}
    if "no_reads" in sums and not any(
        clearly_behind("no_reads", name, figure) for name in kinds for figure in ("accuracy", "log_loss")
    ):
        return Recommendation(
            "no_reads",
            "No policy beats reading nothing on these logs, in accuracy or in log loss. Do not deploy this model: "
            "fit it to more or other logs, or replay longer ones.",
        )
    best = max(kinds, key=lambda name: (mean(name, "accuracy"), name == "bundle"))
    ties = [
        name
        for name in kinds
        if not any(clearly_behind(name, best, figure, tolerance) for figure, (_, tolerance) in _COMPARED.items())
    ]
    simplest = min(ties, key=lambda name: (_SIMPLICITY.index(kinds[name] or "network"), name != "bundle"))
    reason = (
        "is the most accurate at this cost, and no simpler policy ties with it"
        if simplest == best
        else f"is the simplest policy that ties with the most accurate at this cost ({best})"
    )
    reason = f"Keep the bundle: it {reason}." if simplest == "bundle" else f"{simplest} {reason}."
    near = [name for name in kinds if mean(simplest, "accuracy") - mean(name, "accuracy") < _COMPARED["accuracy"][1]]
    cheapest = min(near, key=lambda name: mean(name, "cost"))
    if mean(cheapest, "cost") < mean(simplest, "cost") / 2:
        reason += f" But {cheapest} is within a point of its accuracy for under half the cost: try a lower budget."
    command = None if simplest == "bundle" else _command(bundle, simplest, entries[simplest])
    return Recommendation(simplest, reason, command)


def _kind(name: str, contents: Blueprint) -> str | None:
    """The `train --policy` that gives this policy, if any does."""
    if name == "bundle":
        stated = contents.training.get("policy")
        return stated or {Network: "network", Timer: "timer"}.get(type(contents.policy), "greedy")
    plain = contents.choices.budget is None and not contents.choices.price
    plain = plain and not any(sensor.warmup or sensor.switch_on_cost for sensor in contents.model.sensors)
    return "greedy" if plain and name == f"greedy_{contents.objective.kind}" else _EXPORTS.get(name)


def _command(bundle: Bundle, name: str, entry: Baseline) -> str:
    contents = bundle.contents
    options = list(contents.training.get("options", []))
    if name == "best_fixed" and isinstance(entry.spec, Timer):  # a rota of its sensors alone
        sensors = sorted({sensor for subset in entry.spec.cycle for sensor in entry.choices.subsets[subset]})
        if "--sensors" in options:
            del options[options.index("--sensors") : options.index("--sensors") + 2]
        options += ["--sensors", ",".join(contents.model.sensors[sensor].name for sensor in sensors)]
    kind, model_file = _kind(name, contents) or "", contents.training.get("model_file") or "MODEL.toml"
    if (beside := Path(bundle.origin).parent / model_file).is_file():  # a bundle records its name, and no path
        model_file = str(beside)
    output = f"{model_file.removesuffix('.toml')}-{kind}.msgpack"
    return shlex.join(["edgesched", "train", model_file, "-o", output, "--policy", kind, *options])
