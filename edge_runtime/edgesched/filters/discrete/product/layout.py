"""Where each part lies in a product's beliefs: the blocks' weights are side by side, as are any particles' states."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edgesched.filters.discrete.product.blocks import Block
from edgesched.filters.discrete.weights import Weighted


@dataclass(frozen=True, slots=True)
class Span:
    """The columns of a block, or of one part."""

    weights: slice
    width: int  # of one part
    states: slice | None

    def of(self, beliefs: Weighted) -> Weighted:
        """With a row for each part of each belief. It may share their memory."""
        states = None if self.states is None or beliefs.states is None else beliefs.states[..., self.states]
        return Weighted(beliefs.weights[:, self.weights].reshape(-1, self.width), states)

    def part(self, place: int) -> "Span":
        start = self.weights.start + place * self.width
        return Span(slice(start, start + self.width), self.width, self.states)

    def replaced(self, beliefs: Weighted, own: Weighted) -> Weighted:
        """New beliefs, with one part's in these columns."""
        weights, states = beliefs.weights.copy(), beliefs.states
        weights[:, self.weights] = own.weights
        if states is not None and own.states is not None and not np.may_share_memory(states, own.states):
            states = states.copy(order="K")
            states[..., self.states] = own.states
        return Weighted(weights, states)


def lay_out(blocks: list[Block], sampled: list[bool]) -> list[Span]:
    spans, weights, variables = [], 0, 0
    for block, has_states in zip(blocks, sampled, strict=True):
        width = block.filter.width
        states = slice(variables, variables := variables + block.variables.size) if has_states else None
        spans.append(Span(slice(weights, weights := weights + len(block.parts) * width), width, states))
    return spans


def side_by_side(blocks: Iterable[Weighted], batch: int) -> Weighted:
    """The inverse of `Span.of`, given every block's beliefs."""
    blocks = list(blocks)
    states = [each.states.swapaxes(1, 2) for each in blocks if each.states is not None]
    weights = np.concatenate([each.weights.reshape(batch, -1) for each in blocks], axis=1)
    return Weighted(weights, np.concatenate(states, axis=1).swapaxes(1, 2) if states else None)
