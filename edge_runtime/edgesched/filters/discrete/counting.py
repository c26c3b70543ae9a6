"""Reading the probabilities of many events off weighted particles."""

from functools import reduce

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.filters.discrete.events import Event, number


class _Indicators:
    """Which events hold for each particle. With `subtracts`, only one of two opposite events is tested."""

    def __init__(self, events: list[Event], sizes: tuple[int, ...], subtracts: bool) -> None:
        present = set(events if subtracts else ())
        negations: dict[Event, Event] = {}
        for event in events:
            if len(event) == 1:
                [(variable, low, high)] = event
                if low == 0 < high and (rest := ((variable, high, sizes[variable]),)) in present:
                    negations[event] = rest
        tested = list(dict.fromkeys([(), *(event for event in events if event not in negations)]))
        places = {event: place for place, event in enumerate([*tested, *negations])}
        self.places = np.array([places[event] for event in events])  # in the result of `complete`
        self.count = len(places)
        self._negated = np.array([places[rest] for rest in negations.values()], np.intp)

        depth, always = max(1, *map(len, tested)), (0, 0, max(sizes))
        variables, low, high = np.array([event + (always,) * (depth - len(event)) for event in tested]).T
        bounds = np.array([low, high - low], np.min_scalar_type(max(sizes)))[..., None]
        self._layers = list(zip(variables, *bounds, strict=True))

    def __call__(self, states: Ints) -> Bools:
        """[batch, variable, particle] states to [batch, tested event, particle]. The first event is certain."""
        # States are unsigned, so one below `low` wraps round and fails the same comparison.
        layers = (states.take(variables, axis=1) - low < span for variables, low, span in self._layers)
        holds: Bools = reduce(np.logical_and, layers)
        return holds

    def complete(self, sums: Floats) -> Floats:
        """[batch, tested event, column] sums, followed by those of the negations."""
        return np.concatenate([sums, np.maximum(sums[:, :1] - sums[:, self._negated], 0)], axis=1)


class EventCounter:
    """Each event is a head and a last condition, so one matrix product gives them all."""

    def __init__(self, events: list[Event], sizes: tuple[int, ...]) -> None:
        heads, rows = number([event[:-1] for event in events])
        tails, columns = number([event[-1:] for event in events])
        # Subtraction and float32 each halve the time of a large product. But both lose tiny chances, which alarms
        # need, so events of one condition go without.
        is_large = len(heads) > 1
        self._head, self._tail = _Indicators(heads, sizes, is_large), _Indicators(tails, sizes, is_large)
        self._places = self._tail.places[columns] * self._head.count + self._head.places[rows]
        self._dtype = "float32" if is_large else "float64"

    def __call__(self, weights: Floats, states: Ints) -> Floats:
        """[batch, event], for [batch, particle] weights and [batch, particle, variable] states."""
        by_variable = np.ascontiguousarray(states.swapaxes(1, 2))
        weighted = self._head(by_variable).astype(self._dtype)
        weighted *= weights[:, None].astype(self._dtype)
        both = weighted @ self._tail(by_variable).astype(self._dtype).swapaxes(1, 2)
        both = self._tail.complete(self._head.complete(both).swapaxes(1, 2))
        probabilities: Floats = both.reshape(len(both), -1).take(self._places, axis=1).astype(float)
        return probabilities
