"""Reading the [variables.NAME] and [controls.NAME] tables of a model file."""

import math

import numpy as np

from edgesched.arrays import Floats
from edgesched.model import HOURS, MOST_DAILY_FACTOR, MOST_DAILY_STATES, Control, Variable, align
from edgesched.storage.sections import Section
from edgesched_models.model_file.dynamics import Move, read_move
from edgesched_models.model_file.tables import ROW_TOLERANCE, Outline, read_distribution, read_values

MOST_VARIABLES = 1000
MOST_VARIABLE_STATES = 4096
MOST_CONTROLS = 1000
MOST_CONSTANTS = 16  # each variable takes one of numpy's 64 axes, even if it has one state


def read_outline(top: Section) -> Outline:
    sections = top.sections("variables")
    if not 1 <= len(sections) <= MOST_VARIABLES:
        top.fail(
            "variables",
            f"has {len(sections)} entries; a model has 1 to {MOST_VARIABLES} [variables.NAME] tables, "
            "or else [numbers.NAME] tables.",
        )
    outline = Outline(
        names=list(sections),
        values=[read_values(section, "values") for section in sections.values()],
        regimes=[section.integer("regimes", 1, low=1, high=64) for section in sections.values()],
    )
    for section, size in zip(sections.values(), outline.sizes, strict=True):
        if size > MOST_VARIABLE_STATES:
            section.fail("values", f"makes {size} states; the limit is {MOST_VARIABLE_STATES}. Split the variable.")
    if outline.sizes.count(1) > MOST_CONSTANTS:
        top.fail("variables", f"has more than {MOST_CONSTANTS} entries with a single value. Remove them.")
    return outline


def read_dynamics(top: Section, outline: Outline) -> tuple[tuple[Variable, ...], tuple[Control, ...]]:
    sections = list(top.sections("variables").values())
    own_keys = ("values", "initial", "regimes", "daily")
    moves = [read_move(section, outline, index, (index,), own_keys) for index, section in enumerate(sections)]
    controls = top.sections("controls")
    if len(controls) > MOST_CONTROLS:
        top.fail("controls", f"has {len(controls)} entries; the limit is {MOST_CONTROLS}.")
    effects = [_read_effects(section, outline, moves) for section in controls.values()]

    # A variable has one list of parents: all that any of its tables depends on.
    parents = [move.parents for move in moves]
    for effect in effects:
        for index, move in effect.items():
            parents[index] = tuple(dict.fromkeys(parents[index] + move.parents))

    def widened(index: int, move: Move) -> Floats:
        if move.parents != parents[index]:
            outline.reserve(sections[index], parents[index], outline.sizes[index])
        return align(move.table, move.parents, parents[index], outline.sizes)

    variables = tuple(
        Variable(
            name,
            outline.values[i],
            _read_initial(sections[i], outline, i),
            parents[i],
            widened(i, moves[i]),
            outline.regimes[i],
            _read_daily(sections[i], outline, i),
        )
        for i, name in enumerate(outline.names)
    )
    return variables, tuple(
        Control(name, chance, {index: widened(index, move) for index, move in effect.items()})
        for name, chance, effect in zip(controls, _read_chances(top, list(controls.values())), effects, strict=True)
    )


def _read_initial(section: Section, outline: Outline, variable: int) -> Floats:
    size = outline.sizes[variable]
    if "initial" not in section:
        return np.full(size, 1 / size)
    if isinstance(section.data["initial"], list):
        return read_distribution(section, "initial", size)
    return outline.certainly(variable, outline.find_value(section, "initial", variable))


def _read_daily(section: Section, outline: Outline, variable: int) -> Floats | None:
    if "daily" not in section:
        return None
    rows, count, most = section.items("daily"), len(outline.values[variable]), MOST_DAILY_FACTOR
    if len(rows) != count or not all(isinstance(row, list) and len(row) == HOURS for row in rows):
        section.fail("daily", f"needs {count} rows, one for each value, of {HOURS} factors, one for each hour.")
    if not all(type(each) in (int, float) and 1 / most <= each <= most for row in rows for each in row):
        section.fail("daily", f"must hold numbers from {1 / most:g} to {most:g}. A factor of 1 changes nothing.")
    if math.prod(outline.sizes) > MOST_DAILY_STATES:
        section.fail("daily", f"needs a model of at most {MOST_DAILY_STATES} states. Remove it, or split the model.")
    return np.array(rows, float)


def _read_effects(section: Section, outline: Outline, moves: list[Move]) -> dict[int, Move]:
    """The moves that a control replaces. Setting a value after the step is folded into the table."""
    section.allow("probability", "variables", "set", "success")
    effects = {}
    for name, table in section.sections("variables").items():
        index = section.find("variables", name, "variable", outline.index)
        effects[index] = read_move(table, outline, index, moves[index].parents)
    settings, success = section.section("set"), section.number("success", 1, high=1)
    if "success" in section and not settings.data:
        section.fail("success", "is the chance that `set` takes effect, but nothing is set. Add `set`, or remove it.")
    for name in settings:
        index = section.find("set", name, "variable", outline.index)
        move = effects.get(index, moves[index])
        outline.reserve(section, move.parents, outline.sizes[index])
        target = outline.certainly(index, outline.find_value(settings, name, index))
        effects[index] = Move(move.parents, (1 - success) * move.table + success * target)
    return effects


def _read_chances(top: Section, controls: list[Section]) -> list[float]:
    """Controls that give no probability share what the others leave."""
    stated = [section.number("probability", high=1) for section in controls if "probability" in section]
    left, unstated = 1 - sum(stated), len(controls) - len(stated)
    if controls and (left <= 0 if unstated else abs(left) > ROW_TOLERANCE):
        top.fail(
            "controls",
            f"has probabilities that sum to {sum(stated):.6g}; with a share for each control they must sum to 1.",
        )
    chances = [section.number("probability", left / max(unstated, 1) if unstated else 0) for section in controls]
    return [chance / sum(chances) for chance in chances]
