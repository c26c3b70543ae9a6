"""Drawing the next particles so that rare moves are always among them, with weights to match.

A *move* is an entry of a variable's table: from this row, to this state. Its chance in the coming step follows
exactly from the weighted particles. Up to half of the new particles are shared out among the unlikely moves, and each
is drawn on the condition that its move happens. The rest are *plain* draws. A particle's weight is
then (the balance heuristic of multiple importance sampling)

    1 / (plain draws + the sum, over the moves that it made, of draws for that move / chance of that move).

Staying in an unlikely state is an unlikely move too, so a rare hypothesis lives on, and gathers evidence.
"""

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.filters.discrete.weights import Weighted, lift
from edgesched.model.tables import Tables

RARE = 0.01
"""Plain draws would miss a move with less chance than this, or measure it badly."""

_LEAST_CHANCE = 1e-250
_MOST_SHARE = 0.5  # of the particles, for all rare moves
_ENOUGH, _ENOUGH_SHARE = 10, 0.02  # their sum is enough for the moves to one state
# Shares go by these powers of a state's chance, and of a move's part in that chance.
_STATE_POWER, _MOVE_POWER = 0.03, 0.2


class Strata:
    def __init__(self, tables: Tables, also: set[int] | frozenset[int] = frozenset()) -> None:
        """`also` are variables with rows that are seldom used, whatever the entries."""
        self._tables = tables
        watched = [index for index, table in enumerate(tables.tables) if table.min() < RARE or index in also]
        self.watched = np.array(watched, np.intp)
        # Move 0 is the plain draw: it has a table of its own, with one row that every particle is in.
        own = [np.ones((1, 1)), *(tables.tables[index] for index in watched)]
        heights, sizes = np.array([table.shape for table in own]).T
        widths = sizes.repeat(heights)
        self._first_row, self._first_move = (heights.cumsum() - heights)[:, None], widths.cumsum() - widths
        self._entries = np.concatenate([table.ravel() for table in own])  # this and the rest are [move]
        self._row = np.arange(len(widths)).repeat(widths)
        self._variable = np.array([-1, *watched]).repeat(heights * sizes)
        self._state = np.arange(len(self._entries)) - self._first_move[self._row]
        self._target = (sizes.cumsum() - sizes).repeat(heights * sizes) + self._state
        self._by_state = self._target.argsort(kind="stable")

    def draw(self, weights: Floats, rows: Ints, count: int, rng: np.random.Generator) -> Weighted:
        """`count` children a belief, of parents with [batch, parent] weights and [variable, batch x parent] rows."""
        batch, parents = weights.shape
        own = np.zeros((batch, len(self._first_row), parents), rows.dtype)
        own[:, 1:] = rows.take(self.watched, axis=0).reshape(-1, batch, parents).swapaxes(0, 1)
        keys = own + (self._first_row + len(self._first_move) * np.arange(batch)[:, None, None])
        weights = lift(weights.copy())[:, None]
        masses = np.bincount(keys.ravel(), np.broadcast_to(weights, keys.shape).ravel(), batch * len(self._first_move))
        chances = masses.reshape(batch, -1).take(self._row, axis=1) * self._entries  # [batch, move]

        wanted = self._allot(chances, count)
        # Rounding in this order keeps every state's draws within one of what is wanted.
        ends = np.floor(wanted.take(self._by_state, axis=1).cumsum(axis=1) + rng.random((batch, 1)))
        draws = np.empty(wanted.shape, np.intp)
        draws[:, self._by_state] = np.diff(ends, prepend=0)
        draws[:, 0] = count - draws.sum(axis=1)
        drawn, fractions = _systematic(draws.ravel(), rng)
        beliefs, moves = np.divmod(drawn, len(self._entries))

        # Sorted by row, the parents' shares of their rows sum to a ladder on which each row takes one unit.
        order = own.argsort(axis=2, kind="stable")
        ladder = np.take_along_axis(weights / np.maximum(masses, 1e-300).take(keys), order, axis=2).cumsum()
        units = (masses > 0).cumsum()[beliefs * len(self._first_move) + self._row[moves]] - 1
        chosen = order.take(ladder.searchsorted(units + fractions, side="right"), mode="clip")

        rows = rows.take(beliefs * parents + chosen, axis=1)
        states, forced = self._tables.draw(rows, rng), np.flatnonzero(moves)
        states[self._variable[moves[forced]], forced] = self._state[moves[forced]]
        weights = np.full((batch, count), 1 / count)
        if wanted.any():
            made = self._first_move.take(rows.take(self.watched, axis=0) + self._first_row[1:])
            made += states.take(self.watched, axis=0)
            made += beliefs * len(self._entries)
            weights = self._weigh(made, chances, np.where((wanted < 1) & (wanted > 0), wanted, draws), beliefs)
        return Weighted(weights, states.T.reshape(batch, count, -1))

    def _allot(self, chances: Floats, count: int) -> Floats:
        """[batch, move]: how many particles to draw for each, on average."""
        shares, flat = np.zeros(chances.shape), chances.ravel()
        rare, targets = np.flatnonzero((flat > _LEAST_CHANCE) & (flat < RARE)), self._targets(len(chances))
        totals, targets = np.bincount(targets, flat)[targets[rare]], targets[rare]
        parts = (flat[rare] / totals) ** _MOVE_POWER
        shares.flat[rare] = totals**_STATE_POWER * parts / np.maximum(np.bincount(targets, parts), 1)[targets]
        shares /= np.maximum(
            shares.sum(axis=1, keepdims=True) / (_MOST_SHARE * count), 1 / (_ENOUGH + _ENOUGH_SHARE * count)
        )
        return shares

    def _targets(self, batch: int) -> Ints:
        """[batch x move]: a number for each belief, variable and state that is moved to."""
        targets: Ints = self._target + (self._target[-1] + 1) * np.arange(batch)[:, None]
        return targets.ravel()

    def _weigh(self, made: Ints, chances: Floats, draws: Floats, beliefs: Ints) -> Floats:
        """[batch, particle] weights, from the [variable, batch x particle] moves that were made."""
        boosts, plain = (draws / np.maximum(chances, _LEAST_CHANCE)).ravel(), draws[beliefs, 0]
        weights: Floats = 1 / (plain + boosts.take(made).sum(axis=0))
        # Sampling errors would pile up between readings. So each state's weight is steered to its exact chance.
        found = np.bincount(made.ravel(), np.broadcast_to(weights, made.shape).ravel(), chances.size)
        targets = self._targets(len(chances))
        exact, found = np.bincount(targets, chances.ravel()), np.bincount(targets, found)
        boosts *= np.divide(exact, found, out=np.ones(len(found)), where=found > 0)[targets]
        weights = (weights * (weights * (plain + boosts.take(made).sum(axis=0)))).reshape(len(chances), -1)
        shares: Floats = weights / weights.sum(axis=1, keepdims=True)
        return shares


def _systematic(draws: Ints, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """For each draw, whose it is, and a fraction. Those of one owner are evenly spaced, from a random start."""
    used = np.flatnonzero(draws)
    counts = draws[used]
    starts = counts.cumsum() - counts - rng.random(len(used))
    return used.repeat(counts), (np.arange(counts.sum()) - starts.repeat(counts)) / counts.repeat(counts)
