"""The filter of a product of parts. A reading touches only its own part."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.errors import InputError
from edgesched.filters.discrete.base import DiscreteFilter
from edgesched.filters.discrete.events import Event, padded
from edgesched.filters.discrete.gains import Gains
from edgesched.filters.discrete.members import MemberFilter
from edgesched.filters.discrete.operators import MOST_EXACT_STATES
from edgesched.filters.discrete.particles import ParticleFilter
from edgesched.filters.discrete.product.blocks import Block
from edgesched.filters.discrete.product.layout import Span, lay_out, side_by_side
from edgesched.filters.discrete.product.scores import PartScores, ProductGains
from edgesched.filters.discrete.weights import Reader, Weighted
from edgesched.model import Model
from edgesched.model.objectives import Objective


class ProductFilter(DiscreteFilter):
    def __init__(self, model: Model, blocks: list[Block]) -> None:
        self.blocks = blocks
        self._sampled = [isinstance(block.filter, ParticleFilter) for block in blocks]
        self.spans = lay_out(blocks, self._sampled)
        super().__init__(model, self.spans[-1].weights.stop)
        self.homes = {  # variable -> its block, its part's place there, and its own index in that part
            variable: (index, place, own)
            for index, block in enumerate(blocks)
            for place, part in enumerate(block.parts)
            for own, variable in enumerate(part.variables)
        }
        self._order = np.concatenate([block.variables.ravel() for block in blocks]).argsort()
        self._home_of = lru_cache(maxsize=None)(self._find_home)

    @property
    def arrangement(self) -> object:
        return [(block.variables.tolist(), block.filter.arrangement) for block in self.blocks]

    def _each(self, beliefs: Weighted) -> Iterable[tuple[Block, Weighted]]:
        return ((block, span.of(beliefs)) for block, span in zip(self.blocks, self.spans, strict=True))

    def _map(self, beliefs: Weighted, change: Callable[[Block, Weighted], Weighted]) -> Weighted:
        return side_by_side((change(block, own) for block, own in self._each(beliefs)), len(beliefs))

    def _find_home(self, variables: tuple[int, ...]) -> tuple[MemberFilter, Span, tuple[int, ...]]:
        """For variables of one part: a filter of its shape, its columns, and their indices in it."""
        index, place, _ = self.homes[variables[0]]
        own = tuple(self.homes[variable][2] for variable in variables)
        return self.blocks[index].filter, self.spans[index].part(place), own

    def independent(self, chances: list[Floats], batch: int) -> Weighted:
        return side_by_side((block.independent(chances, batch) for block in self.blocks), batch)

    def predict(self, beliefs: Weighted, controls: int | Ints, time: float | Floats | None = None) -> Weighted:
        return self._map(beliefs, lambda block, own: block.predict(own, controls))

    def skip(self, beliefs: Weighted, steps: int) -> Weighted:
        return self._map(beliefs, lambda block, own: block.skip(own, steps))

    def loosen(self, beliefs: Weighted) -> Weighted:
        return self._map(beliefs, lambda block, own: block.filter.loosen(own))

    def forget(self, beliefs: Weighted, watches: tuple[int, ...]) -> Weighted:
        for variable in watches:
            belief_filter, span, own = self._home_of((variable,))
            beliefs = span.replaced(beliefs, belief_filter.forget(span.of(beliefs), own))
        return beliefs

    def condition(
        self, beliefs: Weighted, variables: tuple[int, ...], likelihood: Floats, again: bool = False
    ) -> tuple[Weighted, Floats]:
        """The variables are of one part, as any sensor's are."""
        belief_filter, span, own = self._home_of(variables)
        posterior, chances = belief_filter.condition(span.of(beliefs), own, likelihood, again)
        return span.replaced(beliefs, posterior), chances

    def chances_of(self, beliefs: Weighted, variables: tuple[int, ...]) -> Floats:
        """The variables are of one part."""
        belief_filter, span, own = self._home_of(variables)
        return belief_filter.chances_of(span.of(beliefs), own)

    def reader(self, events: list[Event]) -> Reader:
        """An event's probability is the product of its shares' in each part."""
        asked: list[dict[Event, int]] = [{} for _ in self.blocks]
        factors = [
            [(index, place, asked[index].setdefault(share, len(asked[index]))) for index, place, share in shares]
            for shares in map(self._shares, events)
        ]
        starts = np.cumsum([0, *(len(own) * len(block.parts) for own, block in zip(asked, self.blocks, strict=True))])
        places = padded([[starts[i] + part * len(asked[i]) + at for i, part, at in row] for row in factors], starts[-1])
        readers = [(self.spans[i], self.blocks[i].filter.reader(list(own))) for i, own in enumerate(asked) if own]

        def read(beliefs: Weighted) -> Floats:
            batch = len(beliefs)
            shares = [each(span.of(beliefs)).reshape(batch, -1) for span, each in readers]
            chances: Floats = np.concatenate([*shares, np.ones((batch, 1))], axis=1).take(places, axis=1).prod(axis=1)
            return chances

        return read

    def _shares(self, event: Event) -> list[tuple[int, int, Event]]:
        """For each block and place that an event is about, its conditions there."""
        shares: defaultdict[tuple[int, int], Event] = defaultdict(tuple)
        for variable, low, high in event:
            index, place, own = self.homes[variable]
            shares[index, place] += ((own, low, high),)
        return [(*part, share) for part, share in shares.items()]

    def scorer(self, objective: Objective) -> Callable[[Weighted], Floats]:
        return PartScores(self, objective)

    def plan_gains(self, objective: Objective, sets: list[tuple[int, ...]]) -> tuple[Gains, bool]:
        return ProductGains(self, objective, sets), True

    def entropy(self, beliefs: Weighted) -> Floats:
        entropies = [block.filter.entropy(own).reshape(len(beliefs), -1) for block, own in self._each(beliefs)]
        total: Floats = np.concatenate(entropies, axis=1).sum(axis=1)
        return total

    def mode(self, beliefs: Weighted) -> tuple[Ints, Floats]:
        found = zip(*(block.filter.mode(own) for block, own in self._each(beliefs)), strict=True)
        values, chances = (np.concatenate([each.reshape(len(beliefs), -1) for each in kind], axis=1) for kind in found)
        return values.take(self._order, axis=1), chances.prod(axis=1)

    def joint(self, beliefs: Weighted) -> Floats:
        counts, batch = [len(variable.values) for variable in self.model.variables], len(beliefs)
        if any(self._sampled) or math.prod(counts) > MOST_EXACT_STATES:
            raise InputError(f"{self.model.name} has too many states for a joint vector. Use the marginals.")
        joint = np.ones((batch, 1))
        for block, own in self._each(beliefs):
            for part in block.filter.joint(own).reshape(batch, len(block.parts), -1).swapaxes(0, 1):
                joint = (joint[:, :, None] * part[:, None]).reshape(batch, -1)
        by_block = np.array(counts)[self._order.argsort()]
        return joint.reshape(batch, *by_block).transpose(0, *(1 + self._order)).reshape(batch, -1)

    def holds(self, beliefs: Weighted) -> bool:
        return all(block.filter.holds(own) for block, own in self._each(beliefs))

    def fixed_belief(self, weights: Floats) -> Weighted:
        def fixed(block: Block, own: Weighted) -> Weighted:
            return block.filter.fixed_belief(own.weights / own.weights.sum(axis=1, keepdims=True))

        return self._map(Weighted(weights), fixed)

    def fixed_move(self, beliefs: Weighted, control: int) -> Weighted:
        return self._map(beliefs, lambda block, own: block.predict(own, control) if own.states is None else own)

    def fixed_update(self, beliefs: Weighted, variables: tuple[int, ...], likelihood: Floats) -> Weighted:
        belief_filter, span, own = self._home_of(variables)
        return span.replaced(beliefs, belief_filter.fixed_update(span.of(beliefs), own, likelihood))
