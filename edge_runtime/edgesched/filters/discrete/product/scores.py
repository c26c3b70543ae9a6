"""An objective on a product, from its parts' own scores and gains. Top probabilities multiply, and other scores add."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters.discrete.events import Event, padded
from edgesched.filters.discrete.product.blocks import Piece
from edgesched.filters.discrete.weights import Weighted
from edgesched.model.objectives import Objective

if TYPE_CHECKING:
    from edgesched.filters.discrete.product.filter import ProductFilter


class PartScores:
    def __init__(self, product: "ProductFilter", objective: Objective) -> None:
        self._product, self.multiplies = product, objective.kind == "map"
        focus = set(objective.focus or range(len(product.model.variables)))
        # The parts of a block that have the same variables in focus are scored together.
        self.teams: defaultdict[tuple[int, Objective], list[int]] = defaultdict(list)
        for index, block in enumerate(product.blocks):
            for place, part in enumerate(block.parts):
                if own := tuple(at for at, variable in enumerate(part.variables) if variable in focus):
                    self.teams[index, Objective(objective.kind, own)].append(place)
        self._scorers = [
            (index, product.blocks[index].filter.scorer(own), np.array(places))
            for (index, own), places in self.teams.items()
        ]

    def by_part(self, beliefs: Weighted) -> Floats:
        """[batch, scored part], in the order of `teams`."""
        spans, batch = self._product.spans, len(beliefs)
        scores = [score(spans[at].of(beliefs)).reshape(batch, -1).take(own, axis=1) for at, score, own in self._scorers]
        return np.concatenate(scores, axis=1)

    def __call__(self, beliefs: Weighted) -> Floats:
        score: Floats = (np.prod if self.multiplies else np.sum)(self.by_part(beliefs), axis=1)
        return score


class ProductGains:
    """A set of sensors falls into *pieces*, one in each part that it watches. Their readings are independent."""

    def __init__(self, product: "ProductFilter", objective: Objective, sets: list[tuple[int, ...]]) -> None:
        self.events: list[Event] = []
        self._scores = PartScores(product, objective)
        cut = [_pieces(product, sensors) for sensors in sets]
        read: defaultdict[tuple[int, int], dict[tuple[int, ...], None]] = defaultdict(dict)
        for part, sensors in (each for pieces in cut for each in pieces):
            read[part][sensors] = None

        columns: dict[tuple[tuple[int, int], tuple[int, ...]], int] = {}
        self._gains, scored = [], dict[tuple[int, int], int]()
        for (index, own), places in self._scores.teams.items():
            scored |= {(index, place): len(scored) + at for at, place in enumerate(places)}
            pieces: list[Piece] = [(place, sensors) for place in places for sensors in read[index, place]]
            columns |= {((index, place), sensors): len(columns) + at for at, (place, sensors) in enumerate(pieces)}
            if pieces:
                self._gains.append((product.spans[index], product.blocks[index].gains(own, pieces)))
        self._parts = np.array([scored[part] for part, _ in columns], np.intp)
        self._columns = padded([[columns[each] for each in pieces if each in columns] for pieces in cut], len(columns))

    def __call__(self, beliefs: Weighted, probabilities: Floats) -> Floats:
        by_piece = [gains(span.of(beliefs)) for span, gains in self._gains]
        gains: Floats = np.concatenate([*by_piece, np.zeros((len(beliefs), 1))], axis=1)
        if self._scores.multiplies:
            tops = self._scores.by_part(beliefs)
            gains[:, :-1] /= tops.take(self._parts, axis=1)
            by_set: Floats = (1 + gains).take(self._columns, axis=1).prod(axis=1) - 1
            by_set *= tops.prod(axis=1, keepdims=True)
        else:
            by_set = gains.take(self._columns, axis=1).sum(axis=1)
        return by_set


def _pieces(product: "ProductFilter", sensors: tuple[int, ...]) -> list[tuple[tuple[int, int], tuple[int, ...]]]:
    """For each (block, place) that these sensors watch, those that do."""
    pieces: defaultdict[tuple[int, int], tuple[int, ...]] = defaultdict(tuple)
    for sensor in sensors:
        pieces[product.homes[product.model.sensors[sensor].watches[0]][:2]] += (sensor,)
    return list(pieces.items())
