"""What the discrete filters share: each holds weights on states, and reads the chances of events off them."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.filters.base import Filter, Outlook, SavedBelief, View
from edgesched.filters.discrete import saving
from edgesched.filters.discrete.events import Event, state_events, value_events
from edgesched.filters.discrete.gains import Gains
from edgesched.filters.discrete.outlook import DiscreteOutlook
from edgesched.filters.discrete.weights import Reader, Weighted
from edgesched.model import Model
from edgesched.model.objectives import Objective
from edgesched.model.responses import Grades
from edgesched.model.sensors import Sensor

LOOSENING = 0.04
"""The chance that each variable took a random value in a gap of unknown length."""


@dataclass(slots=True)
class Heard:
    """The evidence of one reading in each row."""

    filter: "DiscreteFilter"
    predicted: Weighted
    sensor: Sensor
    codes: Floats
    chances: Floats
    ruled_out: Bools | None

    def log_density(self) -> Floats:
        density: Floats = np.log(np.maximum(self.chances, 1e-300)) + self.sensor.response.log_scale(self.codes)
        return density

    def grades(self) -> Grades:
        return self.sensor.response.grade(self.codes, self.chances, self._watched)

    def _watched(self) -> Floats:
        return self.filter.chances_of(self.predicted, self.sensor.watches)


class DiscreteFilter(Filter):
    def __init__(self, model: Model, width: int) -> None:
        super().__init__(model)
        self.width = width  # weights in a belief
        self._readers: dict[tuple[int, ...], Reader] = {}

    @property
    @abstractmethod
    def arrangement(self) -> object:
        """Plain data that, with the variables' names and values, says what a belief's arrays mean."""

    @abstractmethod
    def independent(self, chances: list[Floats], batch: int) -> Weighted:
        """`batch` times, the belief in which each variable follows its own [state] distribution."""

    @abstractmethod
    def predict(self, beliefs: Weighted, controls: int | Ints, time: float | Floats | None = None) -> Weighted: ...

    @abstractmethod
    def forget(self, beliefs: Weighted, watches: tuple[int, ...]) -> Weighted: ...

    @abstractmethod
    def skip(self, beliefs: Weighted, steps: int) -> Weighted: ...

    @abstractmethod
    def loosen(self, beliefs: Weighted) -> Weighted: ...

    @abstractmethod
    def condition(
        self, beliefs: Weighted, variables: tuple[int, ...], likelihood: Floats, again: bool = False
    ) -> tuple[Weighted, Floats]:
        """The posterior for [batch, row] likelihoods over `variables`, and the [batch] chance of each reading.

        Where that chance is 0, those variables are forgotten first. A reading that no state could give changes nothing.
        """

    @abstractmethod
    def plan_gains(self, objective: Objective, sets: list[tuple[int, ...]]) -> tuple[Gains, bool]:
        """How to find the gains, and whether they are of these sets. If not, they are of single sensors."""

    @abstractmethod
    def holds(self, beliefs: Weighted) -> bool:
        """Whether arrays of the right shapes, from a file, are a belief."""

    @abstractmethod
    def reader(self, events: list[Event]) -> Reader:
        """Compile a function that gives the probabilities of these events."""

    @abstractmethod
    def fixed_belief(self, weights: Floats) -> Weighted:
        """For the self-test: these [1, member] weights, on states that owe nothing to chance."""

    def fixed_move(self, beliefs: Weighted, control: int) -> Weighted:
        return self.predict(beliefs, control)

    def fixed_update(self, beliefs: Weighted, variables: tuple[int, ...], likelihood: Floats) -> Weighted:
        return self.condition(beliefs, variables, likelihood)[0]

    def start(self, batch: int) -> Weighted:
        return self.independent([variable.initial for variable in self.model.variables], batch)

    def update(self, beliefs: Weighted, sensor: int, codes: Floats, again: bool = False) -> tuple[Weighted, Heard]:
        chosen = self.model.sensors[sensor]
        posterior, chances = self.condition(beliefs, chosen.watches, chosen.response.likelihood(codes), again)
        return posterior, Heard(self, beliefs, chosen, codes, chances, None if chances.all() else chances == 0)

    def stand_in(self, beliefs: Weighted, row: int, sensor: int, code: float) -> float | None:
        return self.model.sensors[sensor].response.stand_in(code)

    def chances_of(self, beliefs: Weighted, variables: tuple[int, ...]) -> Floats:
        """[batch, row]: the joint distribution of these variables' states."""
        if variables not in self._readers:
            self._readers[variables] = self.reader(state_events(self.model, variables))
        return self._readers[variables](beliefs)

    def marginals(self, beliefs: Weighted) -> Floats:
        return self._read_marginals(beliefs)

    @cached_property
    def _read_marginals(self) -> Reader:
        indices = range(len(self.model.variables))
        return self.reader([event for index in indices for event in value_events(self.model, (index,))])

    def alarm_log_odds(self, beliefs: Weighted) -> Floats:
        places, sides = self._alarm_values
        logs = np.log(np.einsum("bva,vsa->bsa", self.marginals(beliefs).take(places, axis=1), sides) + 1e-300)
        odds: Floats = logs[:, 0] - logs[:, 1]
        return odds

    @cached_property
    def _alarm_values(self) -> tuple[Ints, Floats]:
        """[value, alarm] places in `marginals`, and [value, 2, alarm] ones at its value, and at the others."""
        alarms = self.model.alarms
        places = self._value_grid[[alarm.variable for alarm in alarms]]
        is_own = np.arange(places.shape[1]) == np.array([alarm.value for alarm in alarms])[:, None]
        sides = np.array([is_own, ~is_own & (np.diff(places, prepend=-1) > 0)], float)
        return places.T.copy(), sides.transpose(2, 0, 1).copy()

    def outlook(self, objective: Objective | None, sets: list[tuple[int, ...]], view: View | None) -> Outlook:
        return DiscreteOutlook(self, objective, sets, view)

    def save(self, beliefs: Weighted) -> list[SavedBelief]:
        return saving.save(self, beliefs)

    def load(self, saved: SavedBelief) -> Weighted:
        return saving.load(self, saved)

    def rehearse(self) -> Iterator[tuple[Weighted, Weighted, Floats]]:
        """No random numbers are used, since their streams may differ between versions of numpy."""
        model, ramp = self.model, 1.0 + np.arange(self.width) % 7
        beliefs = self.fixed_belief(ramp[None] / ramp.sum())
        for step, control in enumerate((0, len(model.controls) - 1), start=1):
            previous, sensor = beliefs, model.sensors[step % len(model.sensors)]
            predicted = self.fixed_move(previous, control)
            beliefs = self.fixed_update(predicted, sensor.watches, 0.1 + sensor.response.table.T[:1])
            yield predicted, previous, self.marginals(beliefs)[0]
