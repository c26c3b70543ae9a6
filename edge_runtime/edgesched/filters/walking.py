"""Running a filter along recorded codes: many windows side by side, or one long sequence in blocks."""

from collections import deque
from collections.abc import Iterator, Mapping

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.filters.base import Beliefs, Evidence, Filter, Own

_SHORTEST_BLOCK = 127  # steps
_FEWEST_BLOCKS = 8  # fewer would not pay for the second pass
_WEIGHTS_AT_ONCE = 1 << 14
_JOINED = 1e-12  # the relative difference in each state's weight that counts as none

Heard = tuple[int, Ints | slice, Evidence]
"""A sensor, the windows in which it was read, and how well those readings were foreseen."""


def filter_codes(belief_filter: Filter, codes: Mapping[int, Floats], controls: Ints) -> Floats:
    """[step, window, value] marginals, each window from the initial belief. The window axis may be left out of all."""
    windows = controls.shape[1] if controls.ndim > 1 else 1
    marginals = np.empty((len(controls), windows, belief_filter.value_slices[-1].stop))
    if windows == 1:
        _fill_in_blocks(marginals[:, 0], belief_filter, codes, controls)
    else:
        _fill(marginals, belief_filter, belief_filter.start(windows), codes, controls)
    return marginals if controls.ndim > 1 else marginals[:, 0]


def _fill(
    marginals: Floats, belief_filter: Filter, starts: Beliefs, codes: Mapping[int, Floats], controls: Ints
) -> Own:
    """Write [step, window, value] marginals, and give the last beliefs."""
    beliefs = starts
    for step, (beliefs, _) in enumerate(walk(belief_filter, starts, codes, controls)):
        marginals[step] = belief_filter.marginals(beliefs)
    return beliefs


def _fill_in_blocks(marginals: Floats, belief_filter: Filter, codes: Mapping[int, Floats], controls: Ints) -> None:
    """Write the [step, value] marginals of one sequence.

    Most models forget where they began. So blocks of time run side by side from a guess, and then again, each from
    the end of the one before. They are kept as far as those ends prove the same both times. If some do not, the rest
    is cut into longer blocks, and in the end into one.
    """
    belief: Own = belief_filter.start(1)
    most = _WEIGHTS_AT_ONCE // belief.weights.size if belief.states is None else 1  # particles never join exactly
    done, length = 0, _SHORTEST_BLOCK
    while left := len(marginals) - done:
        count = min(left // length, most)
        if count < _FEWEST_BLOCKS:
            count, length = 1, left
        part = slice(done, done + count * length)
        own = {sensor: np.ascontiguousarray(each[part].reshape(count, length).T) for sensor, each in codes.items()}
        moves, starts = controls[part].reshape(count, length).T, belief[np.zeros(count, int)]
        if count > 1:
            guessed_ends, _ = deque(walk(belief_filter, starts, own, moves), maxlen=1).pop()
            starts[1:] = guessed_ends[:-1]
        ends = _fill(marginals[part].reshape(count, length, -1).swapaxes(0, 1), belief_filter, starts, own, moves)
        is_joined = np.isclose(starts.weights[1:], ends.weights[:-1], rtol=_JOINED, atol=0).all(axis=1)
        kept = 1 + int(is_joined.cumprod().sum())
        belief, done = ends[kept - 1 : kept], done + kept * length
        if kept < count:
            length *= 4


def walk(
    belief_filter: Filter, beliefs: Beliefs, codes: Mapping[int, Floats], controls: Ints, times: Floats | None = None
) -> Iterator[tuple[Beliefs, list[Heard]]]:
    """The posteriors and the evidence of each step. Each sensor's `codes`, and the rest, are [step, window]."""
    windows = controls.shape[1]
    counts = {sensor: np.count_nonzero(each == each, axis=1).tolist() for sensor, each in codes.items()}
    alike = (controls == controls[:, :1]).all(axis=1).tolist()
    for step, control in enumerate(controls[:, 0].tolist()):
        beliefs = belief_filter.predict(
            beliefs, control if alike[step] else controls[step], None if times is None else times[step]
        )
        heard: list[Heard] = []
        for sensor, each in codes.items():
            if counts[sensor][step] == windows:
                beliefs, evidence = belief_filter.update(beliefs, sensor, each[step], bool(heard))
                heard.append((sensor, slice(None), evidence))
            elif counts[sensor][step]:
                rows = np.flatnonzero(~np.isnan(each[step]))
                if heard and isinstance(heard[-1][1], slice):  # an evidence may hold on to these beliefs
                    beliefs = beliefs[np.arange(windows)]
                beliefs[rows], evidence = belief_filter.update(beliefs[rows], sensor, each[step, rows], bool(heard))
                heard.append((sensor, rows, evidence))
        yield beliefs, heard
