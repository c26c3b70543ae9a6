"""Crossing a gap that is too long to predict step by step."""

from dataclasses import replace

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters.discrete.weights import leap
from edgesched.model import Model


def hastened(model: Model, steps: int) -> Model:
    """A model whose step stands for `steps` under unknown controls: each variable runs on as if the rest stood still.

    That is right in the limit where a variable's other parents change much more slowly than it does, or where its own
    change within those steps is unlikely. A variable that does not depend on its own past needs no hastening.
    """
    variables = []
    for index, variable in enumerate(model.variables):
        changes = (
            each.probability * (each.tables[index] - variable.table) for each in model.controls if index in each.tables
        )
        table: Floats = np.maximum(sum(changes, variable.table), 0)
        if index in variable.parents:
            before = model.combinations(variable.parents[: variable.parents.index(index)])
            matrices = table.reshape(before, variable.size, -1, variable.size).swapaxes(1, 2)
            table = leap(np.eye(variable.size), matrices, steps).swapaxes(1, 2).reshape(table.shape)
        variables.append(replace(variable, table=table))
    return replace(model, variables=tuple(variables), controls=())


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
