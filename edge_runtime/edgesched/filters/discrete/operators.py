"""Exact transition operators: short sequences of stages over [batch, state] arrays.

The workstation's compiler builds them. A stage's input and output may differ in width.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgesched.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Dense:
    matrix: Floats  # [from, to]

    def apply(self, weights: Floats) -> Floats:
        moved: Floats = weights.dot(self.matrix)
        return moved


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
    def apply(self) -> Callable[[Floats], Floats]:
        """A closure, since on a small model looking up shapes would cost as much as the product."""
        kernel, (contexts, consumed, new) = self.kernel, self.kernel.shape
        untouched = math.prod(self.shape) // (contexts * consumed)
        shape, order = (-1, *self.shape), (0, *(axis + 1 for axis in self.order))
        blocks, result = (-1, contexts, consumed, untouched), (-1, contexts * untouched * new)
        matrix = kernel[0] if contexts == 1 and list(order) == sorted(order) else None

        def apply(weights: Floats) -> Floats:
            moved: Floats
            if matrix is not None and len(weights) == 1:
                moved = weights.reshape(consumed, untouched).T.dot(matrix)
            else:
                moved = weights.reshape(shape).transpose(order).reshape(blocks).mT @ kernel
            return moved.reshape(result)

        return apply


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

    def apply(self, weights: Floats, control: int) -> Floats:
        """One step under a control index; a negative one is unknown. Returns a new array."""
        if control >= 0 or len(self.routes) == 1:
            return self._follow(weights, self.routes[control])
        first, *others = self.unknown
        mixed = first.weight * self._follow(weights, first.route)
        for branch in others:
            mixed += branch.weight * self._follow(weights, branch.route)
        return mixed

    def _follow(self, weights: Floats, route: tuple[int, ...]) -> Floats:
        for stage in route:
            weights = self.stages[stage].apply(weights)
        return weights
