"""How one variable moves: a table, or a shorthand for one."""

from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools, Floats
from edgesched.storage.sections import Section
from edgesched_models.model_file.boolean_rules import Rule
from edgesched_models.model_file.tables import Outline, read_table

_KEYS = {
    "transition": ("transition", "parents"),
    "attack": ("attack", "external", "exploits", "paths"),
    "rule": ("rule", "flip"),
    "weights": ("weights", "threshold", "flip"),
}


@dataclass(frozen=True, eq=False)
class Move:
    parents: tuple[int, ...]
    table: Floats  # [parents' previous states, next state]


def read_move(
    section: Section,
    outline: Outline,
    variable: int,
    default_parents: tuple[int, ...],
    other_keys: tuple[str, ...] = (),
) -> Move:
    forms = [form for form in _KEYS if form in section]
    if len(forms) != 1:
        section.allow(*dict.fromkeys(key for keys in _KEYS.values() for key in keys), *other_keys)
        section.fail("", "needs exactly one of transition, attack, rule and weights.")
    section.allow(*_KEYS[forms[0]], *other_keys)
    if forms[0] != "transition":
        return {"attack": _attack, "rule": _rule, "weights": _threshold}[forms[0]](section, outline, variable)
    parents = default_parents
    if "parents" in section:
        parents = section.find_all("parents", section.data["parents"], "variable", outline.index)
    return Move(parents, read_table(section, "transition", outline, parents, outline.sizes[variable]))


def _truth_columns(section: Section, outline: Outline, variable: int, parents: tuple[int, ...]) -> dict[int, Bools]:
    """For each parent, whether it has its second value in each row of a table over `parents`."""
    for each in (variable, *parents):
        if outline.sizes[each] != 2 or len(outline.values[each]) != 2:
            section.fail("", f"uses a shorthand, so {outline.names[each]} must have exactly two values (off, then on).")
    outline.reserve(section, parents, 2)
    rows = np.arange(1 << len(parents))
    return {parent: (rows >> shift & 1).astype(bool) for shift, parent in enumerate(reversed(parents))}


def _numbers_by_variable(section: Section, key: str, outline: Outline, low: float, high: float) -> dict[int, float]:
    table = section.section(key)
    return {
        section.find(key, name, "variable", outline.index): table.number(name, low=low, high=high) for name in table
    }


def _attack(section: Section, outline: Outline, variable: int) -> Move:
    """Equations 30 and 31 of the paper, as independent paths that each need some nodes compromised."""
    exploits = _numbers_by_variable(section, "exploits", outline, 0, 1)
    paths: list[tuple[tuple[int, ...], float]]
    if section.choice("attack", ("and", "or")) == "or":
        paths = [((source,), chance) for source, chance in exploits.items()]
    elif not exploits or "paths" in section:
        section.fail("", 'is an "and" node, so it needs exploits, and takes no paths. Or make it an "or" node.')
    else:
        paths = [(tuple(exploits), float(np.prod(list(exploits.values()))))]
    for path in section.list_of_sections("paths"):
        path.allow("needs", "probability")
        needs = path.find_all("needs", path.items("needs"), "variable", outline.index)
        paths.append((needs, path.number("probability", high=1)))
    paths.append(((), section.number("external", 0, high=1)))

    parents = tuple(sorted({variable, *(source for needs, _ in paths for source in needs)}))
    compromised = _truth_columns(section, outline, variable, parents)
    safe = 1.0 - compromised[variable]
    for needs, chance in paths:
        safe *= 1 - chance * np.all([compromised[source] for source in needs], axis=0)
    return Move(parents, np.stack([safe, 1 - safe], axis=1))


def _noisy(section: Section, parents: tuple[int, ...], on: Bools) -> Move:
    flip = section.number("flip", 0, high=1)
    channel = np.array([[1 - flip, flip], [flip, 1 - flip]])
    return Move(parents, channel[np.broadcast_to(on, 1 << len(parents)).astype(int)])


def _rule(section: Section, outline: Outline, variable: int) -> Move:
    text = section.text("rule")
    try:
        rule = Rule(text)
    except ValueError as error:
        section.fail("rule", f"{error}.")
    parents = section.find_all("rule", rule.names, "variable", outline.index)
    on = _truth_columns(section, outline, variable, parents)
    return _noisy(section, parents, rule.evaluate([on[parent] for parent in parents]))


def _threshold(section: Section, outline: Outline, variable: int) -> Move:
    """Equation 33: on if the weights of the parents that are on sum to more than the threshold."""
    weights = {parent: w for parent, w in _numbers_by_variable(section, "weights", outline, -1e9, 1e9).items() if w}
    on = _truth_columns(section, outline, variable, tuple(weights))
    total = sum((weight * on[parent] for parent, weight in weights.items()), np.zeros(1))
    excess = total - section.number("threshold", 0, low=-1e9, high=1e9)
    # Decimal weights that sum to the threshold must not pass it through rounding.
    return _noisy(section, tuple(weights), excess > 1e-12 * sum(map(abs, weights.values())))
