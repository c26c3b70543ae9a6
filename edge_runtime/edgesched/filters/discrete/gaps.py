"""Crossing a gap that is too long to predict step by step."""

from dataclasses import replace

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters.discrete.grid import joint_table
from edgesched.filters.discrete.weights import leap
from edgesched.model import Model

_MOST_ENTRIES = 1 << 14  # of the matrices by which a variable runs on together with its brief causes
_FORGOTTEN = 0.1  # the most that a brief variable's own past may change its chances after a stride


def hastened(model: Model, steps: int) -> Model:
    """A model whose step stands for `steps` under unknown controls: each variable runs on as if the rest stood still.

    That is right where its other parents change much more slowly than it does, or where its own change within those
    steps is unlikely. A *brief* parent may come and go within them, so it runs on too. A variable that does not depend
    on its own past needs no hastening.
    """
    variables = []
    for index, variable in enumerate(model.variables):
        changes = (
            each.probability * (each.tables[index] - variable.table) for each in model.controls if index in each.tables
        )
        variables.append(replace(variable, table=np.maximum(sum(changes, variable.table), 0)))
    plain = replace(model, variables=tuple(variables), controls=())
    lasting = [index for index, variable in enumerate(variables) if index in variable.parents]
    alone = {index: _run_on(plain, [index], steps) for index in lasting}
    slow = {index for index, moves in alone.items() if np.ptp(moves, axis=1).max() > _FORGOTTEN}
    for index in lasting:
        group = _with_brief_causes(plain, index, slow) if index in slow else [index]
        moves = alone[index] if len(group) == 1 else _run_on(plain, group, steps)
        size = model.sizes[index]
        table = moves.reshape(-1, size, moves.shape[2] // size).sum(axis=2)
        variables[index] = replace(variables[index], parents=_family(plain, group), table=table)
    return replace(plain, variables=tuple(variables))


def _family(model: Model, group: list[int]) -> tuple[int, ...]:
    """The group's parents outside it, and then the group."""
    parents = {parent for each in group for parent in model.variables[each].parents}
    return (*sorted(parents.difference(group)), *group)


def _with_brief_causes(model: Model, index: int, slow: set[int]) -> list[int]:
    """The variable, then its brief parents and theirs, the nearest first, while they are few."""
    group = [index]
    for member in group:
        for parent in model.variables[member].parents:
            if parent not in slow and parent not in group:
                wider = [*group, parent]
                if model.combinations(_family(model, wider)) * model.combinations(tuple(wider)) <= _MOST_ENTRIES:
                    group.append(parent)
    return group


def _run_on(model: Model, group: list[int], steps: int) -> Floats:
    """[state of the outside parents, from, to] chances for the group's joint state, after so many steps."""
    family, width = _family(model, group), model.combinations(tuple(group))
    moves = joint_table(model, [each.table for each in model.variables], tuple(group), family)
    return leap(np.eye(width), moves.reshape(-1, width, width), steps)


def sweep(model: Model, layout: tuple[int, ...], weights: Floats) -> Floats:
    """Move [batch, state] weights by each variable that depends on its own past, one after another."""
    grid = weights.reshape(-1, *(model.sizes[variable] for variable in layout))
    for index, variable in enumerate(model.variables):
        if index in variable.parents:
            others = [parent for parent in variable.parents if parent != index]
            table = variable.table.reshape(*(model.sizes[parent] for parent in variable.parents), -1)
            matrices = np.moveaxis(table, variable.parents.index(index), -2).reshape(-1, variable.size, variable.size)
            axes = [1 + layout.index(each) for each in (*others, index)]
            front = np.moveaxis(grid, axes, range(len(axes)))
            moved = matrices.mT @ front.reshape(len(matrices), variable.size, -1)
            grid = np.moveaxis(moved.reshape(front.shape), range(len(axes)), axes)
    return grid.reshape(weights.shape)
