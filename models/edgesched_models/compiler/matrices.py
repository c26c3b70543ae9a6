"""The whole transition as one matrix, dense or sparse."""

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters.discrete.grid import Grid, joint_table
from edgesched.filters.discrete.operators import Dense, Sparse
from edgesched.model import Model
from edgesched_models.compiler.plan import Plan, PlannedStage, variant_count

_MOST_SPARSE_STATES = 1 << 16


def plan_dense(model: Model) -> Plan:
    everything, entries = tuple(range(len(model.variables))), model.state_count**2

    def build(tables: list[Floats]) -> Dense:
        return Dense(joint_table(model, tables, everything, everything))

    return Plan(
        everything,
        (PlannedStage(everything, build),),
        0.5 + 1e-4 * entries,
        8 * entries * variant_count(model, everything),
    )


def plan_sparse(model: Model) -> Plan | None:
    if model.state_count > _MOST_SPARSE_STATES:
        return None
    everything = tuple(range(len(model.variables)))
    grid = Grid(everything, model.sizes)
    successors = np.ones(grid.width)
    for index, variable in enumerate(model.variables):
        tables = [variable.table, *(control.tables[index] for control in model.controls if index in control.tables)]
        successors *= np.max([np.count_nonzero(table, axis=1) for table in tables], axis=0)[grid.rows(variable.parents)]
    entries = int(successors.sum())

    def build(tables: list[Floats]) -> Sparse:
        sources, targets, chances = np.arange(grid.width), np.zeros(grid.width, np.intp), np.ones(grid.width)
        for variable, table in zip(model.variables, tables, strict=True):
            rows = grid.rows(variable.parents)[sources]
            kept, states = np.nonzero((table > 0)[rows])
            sources, targets = sources[kept], targets[kept] * variable.size + states
            chances = chances[kept] * table[rows[kept], states]
        return Sparse(grid.width, targets, sources, chances)

    return Plan(
        everything,
        (PlannedStage(everything, build),),
        3 + 2.5e-3 * entries,
        24 * entries * (1 + variant_count(model, everything)),
    )
