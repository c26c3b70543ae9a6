"""Exact transition operators: short sequences of stages over [batch, state] arrays.

The workstation's compiler builds them. A stage's input and output may differ in width.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import iadd
from typing import Any

import numpy as np

from edgesched.arrays import Floats, Ints, are_places, is_stochastic
from edgesched.errors import require
from edgesched.filters.discrete.exact import ExactFilter
from edgesched.model import Model

MOST_EXACT_STATES = 1 << 24
_MOST_STAGE_WIDTH = 1 << 27
_TAKEN_WIDTH = 1 << 12  # up to here, looking each state up is quicker than transposing
_CACHED_ENTRIES = 1 << 16
Move = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class Dense:
    matrix: Floats  # [from, to]

    def apply(self, weights: Floats) -> Floats:
        moved: Floats = weights.dot(self.matrix)
        return moved

    def fits(self, width: int) -> bool:
        """Whether the stage takes this width, has no negative entry, and gives a width that can be held."""
        return self.matrix.ndim == 2 and len(self.matrix) == width and bool(self.matrix.min(initial=0) >= 0)


@dataclass(frozen=True, eq=False)
class Sparse:
    """The non-zero entries of a matrix. With no `sources`, state i moves whole to `targets[i]`."""

    width: int
    targets: Ints
    sources: Ints | None = None
    entries: Floats | None = None

    def apply(self, weights: Floats) -> Floats:
        if self.sources is not None:
            weights = weights.take(self.sources, axis=1) * self.entries
        if len(weights) == 1:
            return np.bincount(self.targets, weights[0], self.width)[None]
        order, reached, starts = self._by_target
        moved = np.zeros((len(weights), self.width))
        moved[:, reached] = np.add.reduceat(weights.take(order, axis=1), starts, axis=1)
        return moved

    def fits(self, width: int) -> bool:
        def are_below(indices: Ints, count: int) -> bool:
            return indices.dtype.kind == "i" and indices.ndim == 1 and bool(((indices >= 0) & (indices < count)).all())

        if not (0 < self.width <= _MOST_STAGE_WIDTH and are_below(self.targets, self.width)):
            return False
        if self.sources is None or self.entries is None:
            return self.sources is None and len(self.targets) == width
        is_aligned = self.sources.shape == self.entries.shape == self.targets.shape
        return is_aligned and are_below(self.sources, width) and bool(self.entries.min(initial=0) >= 0)

    @cached_property
    def _by_target(self) -> tuple[Ints, Ints, Ints]:
        order = self.targets.argsort(kind="stable")
        return order, *np.unique(self.targets[order], return_index=True)


@dataclass(frozen=True, eq=False)
class Contraction:
    """Move a few variables at once.

    The state axis is split into `shape` and put in `order`, which must read (context, consumed,
    untouched). The kernel sums the consumed axes out, and the result reads (context, untouched, new).
    """

    shape: tuple[int, ...]
    order: tuple[int, ...]
    kernel: Floats  # [context, consumed, new]

    @cached_property
    def apply(self) -> Move:
        """A closure, since on a small model looking up shapes would cost as much as the product."""
        kernel, (contexts, consumed, new) = self.kernel, self.kernel.shape
        untouched = math.prod(self.shape) // (contexts * consumed)
        shape, order = (-1, *self.shape), (0, *(axis + 1 for axis in self.order))
        blocks, result = (-1, contexts, consumed, untouched), (-1, contexts * untouched * new)
        matrix = kernel[0] if contexts == 1 and list(order) == sorted(order) else None

        def arrange(weights: Floats) -> Floats:
            """[batch, context, untouched, consumed]"""
            return weights.reshape(shape).transpose(order).reshape(blocks).mT

        width = math.prod(self.shape)
        places = arrange(np.arange(width))[0].copy() if width <= _TAKEN_WIDTH and matrix is None else None

        def apply(weights: Floats) -> Floats:
            moved: Floats
            if matrix is not None and len(weights) == 1:
                moved = weights.reshape(consumed, untouched).T.dot(matrix)
            else:
                moved = (arrange(weights) if places is None else weights.take(places, 1)) @ kernel
            return moved.reshape(result)

        return apply

    def fits(self, width: int) -> bool:
        if self.kernel.ndim != 3 or not self.kernel.size or sorted(self.order) != list(range(len(self.shape))):
            return False
        contexts, consumed, new = self.kernel.shape
        sized = math.prod(self.shape) == width and min(self.shape, default=0) > 0 and not width % (contexts * consumed)
        return sized and width * new <= consumed * _MOST_STAGE_WIDTH and bool(self.kernel.min() >= 0)


Stage = Dense | Sparse | Contraction


@dataclass(frozen=True)
class Branch:
    """One term of the mixture that an unknown control stands for."""

    weight: float
    route: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Operators:
    """A model's transition under each control, as routes through shared stages."""

    layout: tuple[int, ...]  # the variables along the state axis, the last changing fastest
    stages: tuple[Stage, ...]
    routes: tuple[tuple[int, ...], ...]  # one per control, or just one
    unknown: tuple[Branch, ...]

    name = "exact"

    def build(self, model: Model, seed: int = 0) -> ExactFilter:
        return ExactFilter(model, self)

    def check(self, model: Model) -> None:
        states = model.state_count
        require(model.variables and states <= MOST_EXACT_STATES, "the number of states")
        require(sorted(self.layout) == list(range(len(model.variables))), "the layout")
        require(len(self.routes) == max(1, len(model.controls)), "the list of routes")
        shares = np.array([branch.weight for branch in self.unknown], float)
        require(is_stochastic(shares, len(shares)), "the unknown control")
        for route in {*self.routes, *(branch.route for branch in self.unknown)}:
            require(route and are_places(set(route), len(self.stages)), "a route")
            weights = np.full((1, states), 1 / states)
            for stage in (self.stages[place] for place in route):
                require(stage.fits(weights.shape[1]), "an operator")
                weights = stage.apply(weights)
            require(is_stochastic(weights, 1, states), "an operator")

    def belief_bytes(self, model: Model) -> int:
        return 8 * model.state_count

    def describe(self) -> dict[str, Any]:
        stages = [self.stages[stage] for stage in self.routes[0]]
        count = sum(isinstance(stage, Contraction) for stage in stages)
        operator = f"{count} contraction{'s' * (count != 1)}"
        match stages[0]:
            case Dense():
                operator = "a dense matrix"
            case Sparse(sources=None):
                operator = f"a gather, then {operator}"
            case Sparse(targets=targets):
                operator = f"a sparse matrix of {len(targets):,} entries"
        return {"filter": "exact", "method": f"exact, by {operator}", "operator": operator}

    def apply(self, weights: Floats, control: int) -> Floats:
        """One step under a control index; UNKNOWN is one too. Returns a new array."""
        if len(weights) > (rows := self._rows_at_once):
            return np.concatenate([self.apply(weights[at : at + rows], control) for at in range(0, len(weights), rows)])
        for move in self._moves[control]:
            weights = move(weights)
        return weights

    @cached_property
    def _rows_at_once(self) -> int:
        """Contractions are twice as quick while their arrays stay in the cache."""
        widths = [math.prod(stage.shape) for stage in self.stages if isinstance(stage, Contraction)]
        return max(1, _CACHED_ENTRIES // max(widths)) if widths else sys.maxsize

    @cached_property
    def _moves(self) -> list[list[Move]]:
        """For each control, and last for an unknown one: the functions that make up a step, in their order."""
        routes = [*self.routes, *(branch.route for branch in self.unknown)]
        moves = [[self.stages[stage].apply for stage in route] for route in routes]
        known, branches = moves[: len(self.routes)], moves[len(self.routes) :]

        def mix(weights: Floats) -> Floats:
            moved = (reduce(lambda part, move: move(part), each, weights) for each in branches)
            return reduce(iadd, (branch.weight * each for branch, each in zip(self.unknown, moved, strict=True)))

        return [*known, known[0] if len(known) == 1 else branches[0] if len(branches) == 1 else [mix]]
