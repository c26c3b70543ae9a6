"""MulVAL attack graphs. Each derived fact is a variable, and each rule that derives it is a path."""

import math
import re
from collections import Counter
from pathlib import Path

from edgesched.errors import InputError
from edgesched_models.importing.mulval_files import Vertex, read_graph
from edgesched_models.importing.source import Assumptions, Translation
from edgesched_models.model_file import writing
from edgesched_models.step_option import step_option

_USUAL_STEP = "1min"
_ATTEMPT_SECONDS = 60.0  # a metric is the chance of one attempt, and a short step does not make an attacker faster
_USUAL_METRIC = 0.01


def read_attack_graph(vertices_path: Path, arcs_path: Path, assumptions: Assumptions) -> Translation:
    facts = [vertex for vertex in read_graph(vertices_path, arcs_path) if vertex.kind == "OR"]
    if not facts:
        raise InputError(f"{vertices_path}: has no derived (OR) vertex, so there is no attack to track.")
    names = _names(facts)
    # After a risk assessment a rule's metric includes all that leads to it, so it is no single step's chance.
    cumulative = any(fact.probability for fact in facts)
    stated = {rule: _stated_probability(rule, cumulative) for fact in facts for rule in fact.premises}
    step = assumptions.step or _USUAL_STEP
    attempts = min(1.0, step_option(step) / _ATTEMPT_SECONDS)
    usual = assumptions.exploit_probability
    usual = _in_a_step(_USUAL_METRIC, attempts) if usual is None else usual
    initial = [float(f"{1 - assumptions.compromised:.15g}"), assumptions.compromised]

    def lines(fact: Vertex) -> list[str]:
        paths = [
            {
                "needs": [names[premise] for premise in rule.premises if premise.kind == "OR"],
                "probability": _in_a_step(stated[rule] or 0, attempts) or usual,
            }
            for rule in fact.premises
        ]
        return [
            *writing.comment(f"Vertex {fact.number}: {fact.label}"),
            *writing.entries({"initial": initial, "attack": "or"}),
            *writing.rows("paths", paths, [rule.label for rule in fact.premises]),
        ]

    unstated = sum(probability is None for probability in stated.values())
    notes = [
        f"Each derived (OR) vertex is a variable, which holds already with probability {assumptions.compromised:g} "
        "(--compromised). Nothing is repaired.",
        f"A step is {step} (--step). A metric is the chance of one attempt, and a rule is tried once a "
        + ("step." if attempts == 1 else "minute."),
        f"{unstated} of the {len(stated)} rules have no metric. Each of those succeeds with "
        f"probability {usual:g} a step (--exploit-probability).",
        *(["The metrics of derived vertices and rules are cumulative, and are left out."] if cumulative else []),
    ]
    variables = {names[fact]: lines(fact) for fact in facts}
    return Translation(
        vertices_path, "MulVAL attack graph", vertices_path.resolve().parent.name, variables, notes, step
    )


def _in_a_step(metric: float, attempts: float) -> float:
    return float(f"{1 - (1 - metric) ** attempts:.12g}")


def _stated_probability(rule: Vertex, cumulative: bool) -> float | None:
    """The product of the metrics of a rule and its given facts, if they have any."""
    counted = [each for each in rule.premises if each.kind == "LEAF"] + [rule] * (
        not cumulative or rule.probability == 1
    )
    metrics = [each.probability for each in counted if each.probability]
    return float(f"{math.prod(metrics):.12g}") if metrics else None


def _names(facts: list[Vertex]) -> dict[Vertex, str]:
    """Labels without the quotes, commas and brackets that would trouble a command line."""
    names = {fact: "_".join(re.findall(r"[\w.-]+", fact.label)) or "vertex" for fact in facts}
    counts = Counter(names.values())
    return {fact: name if counts[name] == 1 else f"{name}@{fact.number}" for fact, name in names.items()}
