"""Models such as Boolean networks: a deterministic map, then independent noise on each variable.

This applies whenever each table has no more distinct rows than its variable has states.
"""

import math
from functools import cache, partial, reduce

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.filters.discrete.operators import Contraction, Sparse
from edgesched.model import Model, align
from edgesched_models.compiler.contractions import contraction_microseconds
from edgesched_models.compiler.plan import Plan, PlannedStage, variant_count

_BLOCK_STATES = 32


def _distinct_rows(table: Floats) -> tuple[Floats, Floats]:
    """A square matrix that starts with the table's distinct rows, and which of them each row is."""
    distinct, which = np.unique(table, axis=0, return_inverse=True)
    return np.pad(distinct, ((0, max(0, table.shape[1] - len(distinct))), (0, 0))), which.reshape(-1, 1)


def plan_gather(model: Model) -> Plan | None:
    tables = [*(each.table for each in model.variables), *(t for each in model.controls for t in each.tables.values())]
    if len(model.variables) == 1 or any(len(_distinct_rows(table)[0]) > table.shape[1] for table in tables):
        return None
    everything, states = tuple(range(len(model.variables))), model.state_count

    def images(block: tuple[int, ...], tables: list[Floats]) -> Ints:
        """[state]: where the map takes the block's variables."""
        rows = np.zeros(states, np.intp)
        for index in block:
            rows *= model.sizes[index]
            rows += align(_distinct_rows(tables[index])[1], model.variables[index].parents, everything, model.sizes)[
                :, 0
            ]
        return rows

    @cache
    def reached(block: tuple[int, ...]) -> Bools:
        """Most maps reach few of a block's states, and the noise need only start from those."""
        hit = np.zeros(model.combinations(block), bool)
        variants = (model.tables(control) for control in range(max(len(model.controls), 1)))
        for each in {tuple(id(variant[index]) for index in block): variant for variant in variants}.values():
            hit[images(block, each)] = True
        return hit

    def gather(tables: list[Floats]) -> Sparse:
        targets = np.zeros(states, np.intp)
        for block in blocks:
            targets = targets * reached(block).sum() + (reached(block).cumsum() - 1)[images(block, tables)]
        return Sparse(math.prod(int(reached(block).sum()) for block in blocks), targets)

    def noise(block: tuple[int, ...], tables: list[Floats]) -> Contraction:
        # Each block leads the state axis on the way in and ends it on the way out, so the order comes round.
        kernel = reduce(np.kron, (_distinct_rows(tables[variable])[0] for variable in block))[reached(block)]
        others = (
            int(reached(each).sum()) if each > block else model.combinations(each) for each in blocks if each != block
        )
        return Contraction((len(kernel), math.prod(others)), (0, 1), kernel[None])

    blocks: list[tuple[int, ...]] = [()]
    largest = states ** (1 / math.ceil(math.log(max(states, 2), _BLOCK_STATES) - 1e-9)) * 1.5  # blocks of even size
    for variable in everything:
        if blocks[-1] and model.combinations((*blocks[-1], variable)) > largest:
            blocks.append(())
        blocks[-1] += (variable,)
    sizes = [model.combinations(block) for block in blocks]
    time = 1 + 1.5e-3 * states + sum(contraction_microseconds(states, 1, size, size) for size in sizes)
    steps = (PlannedStage(everything, gather), *(PlannedStage(block, partial(noise, block)) for block in blocks))
    return Plan(everything, steps, time, 8 * states * (3 + variant_count(model, everything)))
