"""Exact transition operators: short sequences of stages over [batch, state] arrays.

The workstation's compiler builds them. A stage's input and output may differ in width.
"""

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
        return np.array([np.bincount(self.targets, row, self.width) for row in weights])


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
    def _views(self) -> tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...], int]:
        contexts, consumed, new = self.kernel.shape
        untouched = int(np.prod(self.shape)) // (contexts * consumed)
        order = (0, *(axis + 1 for axis in self.order))
        return (-1, *self.shape), order, (-1, contexts, consumed, untouched), contexts * untouched * new

    def apply(self, weights: Floats) -> Floats:
        shape, order, blocks, width = self._views
        moved: Floats = weights.reshape(shape).transpose(order).reshape(blocks).mT @ self.kernel
        return moved.reshape(-1, width)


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
        if control >= 0:
            return self._follow(weights, self.routes[control])
        first, *others = self.unknown
        mixed = self._follow(weights, first.route)
        if others:
            mixed *= first.weight
            for branch in others:
                mixed += branch.weight * self._follow(weights, branch.route)
        return mixed

    def _follow(self, weights: Floats, route: tuple[int, ...]) -> Floats:
        for stage in route:
            weights = self.stages[stage].apply(weights)
        return weights
