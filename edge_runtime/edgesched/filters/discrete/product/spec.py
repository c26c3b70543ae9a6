"""The choice of a product of parts, in a bundle."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from edgesched.errors import require
from edgesched.filters.discrete.operators import Operators
from edgesched.filters.discrete.particles import Particles
from edgesched.filters.discrete.product.blocks import MOST_STACKED_STATES, Block, Single, Stack
from edgesched.filters.discrete.product.filter import ProductFilter
from edgesched.filters.discrete.product.parts import Part, places_in, split
from edgesched.model import Model


@dataclass(frozen=True, eq=False)
class Product:
    groups: tuple[tuple[int, ...], ...]  # the variables of each part
    filters: tuple[Operators | Particles | None, ...]  # None is a small part, whose matrix is made from its tables
    is_tied: bool = False  # whether an unknown control would tie the parts, which the filter leaves out

    @property
    def sampled(self) -> list[Particles]:
        return [each for each in self.filters if isinstance(each, Particles)]

    @property
    def name(self) -> str:
        return self.sampled[0].name if self.sampled else "exact under known controls" if self.is_tied else "exact"

    def build(self, model: Model, seed: int = 0) -> ProductFilter:
        blocks: list[Block] = []
        shapes: defaultdict[object, list[Part]] = defaultdict(list)
        for index, (part, own) in enumerate(zip(split(model, self.groups), self.filters, strict=True)):
            if own is None:
                shapes[tuple((len(each.values), each.regimes) for each in part.model.variables)].append(part)
            else:
                blocks.append(Single(model, part, own.build(part.model, seed * len(self.groups) + index)))
        return ProductFilter(model, blocks + [Stack(model, parts) for parts in shapes.values()])

    def check(self, model: Model) -> None:
        members = sorted(variable for group in self.groups for variable in group)
        is_whole = members == list(range(len(model.variables))) and members and all(self.groups)
        require(is_whole and len(self.filters) == len(self.groups), "the list of parts")
        require(len(set(self.sampled)) <= 1, "the number of particles")
        places = places_in(self.groups)
        ties = [(index, *each.parents) for index, each in enumerate(model.variables)]
        ties += [sensor.watches for sensor in model.sensors]
        require(all(len({places[variable][0] for variable in tie}) == 1 for tie in ties), "the list of parts")
        for part, own in zip(split(model, self.groups), self.filters, strict=True):
            own.check(part.model) if own else require(part.model.state_count <= MOST_STACKED_STATES, "a part")

    def belief_bytes(self, model: Model) -> int:
        pairs = zip(split(model, self.groups), self.filters, strict=True)
        return sum(own.belief_bytes(part.model) if own else 8 * part.model.state_count for part, own in pairs)

    def describe(self) -> dict[str, Any]:
        parts, sampled = len(self.groups), self.sampled
        method = f"in {parts:,} parts" + (" (independent if the control is known)" if self.is_tied else "")
        if not sampled:
            return {"filter": "exact", "method": f"exact, {method}", "parts": parts}
        facts = sampled[0].describe()
        method += f": {parts - len(sampled):,} exact, and {len(sampled):,} with {facts['method']}"
        return facts | {"method": method, "parts": parts}
