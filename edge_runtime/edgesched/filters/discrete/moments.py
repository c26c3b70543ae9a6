"""What the network sees of a discrete belief."""

from itertools import combinations, product

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters.discrete.events import Event, state_events
from edgesched.model import Model

_WHOLE_BELIEF_STATES = 64
_MOST_PAIRS = 200


def _moment_events(model: Model) -> list[Event]:
    """Each variable's states but the first, then pairs of those while they are few."""
    singles = [events for index in range(len(model.variables)) if (events := state_events(model, (index,))[1:])]
    events = [event for each in singles for event in each]
    if len(events) ** 2 - sum(len(each) ** 2 for each in singles) <= 2 * _MOST_PAIRS:
        events += [first + second for pair in combinations(singles, 2) for first, second in product(*pair)]
    return events


class Moments:
    def __init__(self, model: Model) -> None:
        self._model = model
        # A small model shows its whole belief, with square roots to tell small chances apart.
        self._whole = model.state_count <= _WHOLE_BELIEF_STATES
        self.events = state_events(model, tuple(range(len(model.variables)))) if self._whole else _moment_events(model)

    def __call__(self, probabilities: Floats) -> list[Floats]:
        """The features in pieces, from the [batch, event] probabilities of `events`."""
        return [probabilities, np.sqrt(probabilities)] if self._whole else [probabilities]

    def names(self) -> list[str]:
        """A name for each feature, for the ONNX file's metadata."""
        names = [f"P({', '.join(self._describe(variable, state) for variable, state, _ in e)})" for e in self.events]
        return names + [f"sqrt {name}" for name in names if self._whole]

    def _describe(self, index: int, state: int) -> str:
        variable = self._model.variables[index]
        value, regime = divmod(state, variable.regimes)
        return f"{variable.name}={variable.values[value]}" + (
            f" in regime {regime + 1}" if variable.regimes > 1 else ""
        )
