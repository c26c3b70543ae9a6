"""Any model, as a sequence of small contractions (variable elimination).

Variables move a few at a time. A variable's old value is kept beside its new one until everything
that depends on it has moved, so cycles are exact; each value kept makes the array larger.
"""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from edgesched.arrays import Floats
from edgesched.filters.discrete.grid import joint_table
from edgesched.filters.discrete.operators import Contraction
from edgesched.model import Model
from edgesched_models.compiler.plan import Plan, PlannedStage, View, variant_count

_MOST_KERNEL_ENTRIES = 1 << 16
_ORDERS_TRIED = 60
_LARGE_STATES = 1 << 16  # past this, a longer search is soon paid back
_FLAG = (-1, True)  # an axis that is no variable


@dataclass(frozen=True)
class _Group:
    """Variables that move together, and the old values that this uses."""

    moved: tuple[int, ...]
    context: frozenset[int]  # needed again later
    consumed: frozenset[int]  # needed for the last time
    width: int  # of the array beforehand


def contraction_microseconds(width: int, contexts: int, consumed: int, new: int) -> float:
    reordering = 1e-3 * width if contexts > 1 else 0
    products = 0.1 * contexts + 1e-4 * contexts * consumed * new + 4e-5 * width * new
    if consumed == 1:  # numpy does not hand these products to BLAS
        products += 5e-3 * width * new
    return 1.5 + reordering + products + 5e-4 * (width + width // consumed * new)


def plan_contractions(model: Model) -> Plan:
    # A variable's old value is summed out no sooner than it moves, even if nothing depends on it.
    needs = [frozenset((index, *variable.parents)) for index, variable in enumerate(model.variables)]
    rng = random.Random(0)
    tries = _ORDERS_TRIED * (4 if model.state_count > _LARGE_STATES else 1)
    orders = dict.fromkeys(_order(model, needs, rng) for _ in range(tries))
    options = (_grouped(model, needs, order) for order in orders)
    timed = ((time + sum(map(_scatter_microseconds, _views(model, groups))), groups) for time, groups in options)
    time, groups = min(timed, key=lambda option: option[0])

    steps, kernel_bytes = [], 0
    for group, (view, over) in zip(groups, _views(model, groups), strict=True):
        steps.append(PlannedStage(group.moved, partial(_build, model, group, over, view)))
        copies = variant_count(model, group.moved) + (3 if model.controls else 0)
        kernel_bytes += 8 * model.combinations(over + group.moved) * copies
    array_bytes = 24 * max(group.width for group in groups) * (2 if len(model.controls) > 1 else 1)
    return Plan(
        layout=tuple(variable for group in groups for variable in group.moved),
        steps=tuple(steps),
        microseconds=time,
        bytes=kernel_bytes + array_bytes,
        flagged_views=tuple(view for view, _ in _views(model, groups, flagged=True)),
    )


def _views(model: Model, groups: list[_Group], *, flagged: bool = False) -> Iterator[tuple[View, tuple[int, ...]]]:
    """For each group, its view of the array, and the old values that its kernel runs over.

    With `flagged`, each passes one more axis of two to the next, ahead of the values it makes.
    """
    axes = [(variable, False) for group in groups for variable in group.moved]  # (variable, whether it is new)
    for group in groups:
        context = [axis for axis in axes if not axis[1] and axis[0] in group.context]
        consumed = [axis for axis in axes if not axis[1] and axis[0] in group.consumed]
        used = context + [axis for axis in axes if axis == _FLAG] + consumed
        untouched = [axis for axis in axes if axis not in used]
        shape = [2 if axis == _FLAG else model.sizes[axis[0]] for axis in axes]
        yield _coalesced(shape, [*map(axes.index, used + untouched)]), tuple(each for each, _ in context + consumed)
        axes = context + untouched + [_FLAG] * flagged + [(variable, True) for variable in group.moved]


def _scatter_microseconds(found: tuple[View, tuple[int, ...]]) -> float:
    """numpy reorders an array by runs along its last axis, and short runs are slow."""
    (shape, order), _ = found
    return 0 if len(order) == 1 else 5e-3 * math.prod(shape) / shape[order[-1]]


def _build(model: Model, group: _Group, over: tuple[int, ...], view: View, tables: list[Floats]) -> Contraction:
    kernel = joint_table(model, tables, group.moved, over)
    return Contraction(*view, kernel.reshape(model.combinations(tuple(group.context)), -1, kernel.shape[1]))


def _order(model: Model, needs: list[frozenset[int]], rng: random.Random) -> tuple[int, ...]:
    """Next is always the variable that leaves the array smallest: children first, where there is no cycle."""
    waiting, order = list(range(len(needs))), []
    users = [sum(variable in need for need in needs) for variable in waiting]
    recent: frozenset[int] = frozenset()

    def badness(variable: int) -> float:
        freed = sum(math.log2(model.sizes[old]) / users[old] ** 2 for old in needs[variable])
        return math.log2(model.sizes[variable]) - freed + 0.1 * len(needs[variable] - recent) + 0.4 * rng.random()

    while waiting:
        chosen = min(
            waiting, key=lambda variable: (not any(users[old] == 1 for old in needs[variable]), badness(variable))
        )
        waiting.remove(chosen)
        order.append(chosen)
        recent = frozenset().union(*(needs[variable] for variable in order[-3:]))
        for old in needs[chosen]:
            users[old] -= 1
    return tuple(order)


def _grouped(model: Model, needs: list[frozenset[int]], order: tuple[int, ...]) -> tuple[float, list[_Group]]:
    """The quickest way to cut `order` into groups, by dynamic programming."""
    live = [frozenset().union(*(needs[variable] for variable in order[start:])) for start in range(len(order) + 1)]
    best: list[tuple[float, list[_Group]]] = [(0.0, [])]
    for end in range(1, len(order) + 1):
        options = []
        for start in reversed(range(end)):
            moved = order[start:end]
            used = frozenset().union(*(needs[variable] for variable in moved))
            if len(moved) > 1 and model.combinations((*used, *moved)) > _MOST_KERNEL_ENTRIES:
                break
            group = _Group(
                moved, used & live[end], used - live[end], model.combinations((*live[start], *order[:start]))
            )
            sizes = (model.combinations(tuple(each)) for each in (group.context, group.consumed, moved))
            options.append((best[start][0] + contraction_microseconds(group.width, *sizes), [*best[start][1], group]))
        best.append(min(options, key=lambda option: option[0]))
    return best[-1]


def _coalesced(shape: list[int], order: list[int]) -> View:
    """The same transposition on fewer axes: neighbours that stay neighbours become one."""
    runs: list[list[int]] = []
    for axis in order:
        if runs and runs[-1][-1] == axis - 1:
            runs[-1].append(axis)
        else:
            runs.append([axis])
    in_memory = sorted(runs)
    return tuple(math.prod(shape[axis] for axis in run) for run in in_memory), tuple(map(in_memory.index, runs))
