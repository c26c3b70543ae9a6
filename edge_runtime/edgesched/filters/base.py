"""What the step asks of any filter. Every method works on a batch, and none changes the beliefs that it is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Literal, Protocol, Self

import numpy as np

from edgesched.arrays import Bools, Floats, Ints, Value
from edgesched.errors import InputError
from edgesched.model import Model
from edgesched.model.objectives import Objective
from edgesched.model.responses import Grades

View = Literal["moments", "belief"]
"""What a network sees: a few figures of the belief, or all of it."""

Own = Any
"""A filter's own kind of `Beliefs`."""


class Beliefs(Protocol):
    """A batch of beliefs, in whatever arrays a filter needs. Indexing by an array makes a copy."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Ints | slice) -> Self: ...

    def __setitem__(self, rows: Ints | slice, other: Own) -> None: ...


class Evidence(Protocol):
    """How well the beliefs foresaw one reading each. Nothing is computed until it is asked for."""

    ruled_out: Bools | None  # the rows whose belief gave the reading no chance, and was reset; None if there are none

    def log_density(self) -> Floats:
        """[batch]: log p(reading | all earlier readings)."""

    def grades(self) -> Grades:
        """For the misfit test."""


class Outlook(Protocol):
    """What a policy sees of the predicted beliefs."""

    is_joint: bool  # whether the gains are of each set of sensors; if that is too much work, they are of each sensor

    def __call__(self, beliefs: Own) -> tuple[list[Floats], Floats | None]:
        """The features, in [batch, some] pieces, and the [batch, set or sensor] one-step gains."""

    def feature_names(self) -> list[str]: ...


@dataclass(frozen=True)
class Estimate:
    """A tracked number, in the user's units. `low` and `high` bound a 90% interval."""

    value: float
    low: float
    high: float
    unit: str = ""
    steps_since_read: int | None = None  # since one of its own sensors was believed; None is never


@dataclass(frozen=True, eq=False)
class SavedBelief:
    """One belief, in a form that outlasts an edit to the model."""

    marginals: dict[str, dict[Value, float]]  # all that a filter of another form can use
    form: str = ""  # filters of the same form read `arrays` alike
    arrays: dict[str, Floats] = field(default_factory=dict)


class Filter(ABC):
    def __init__(self, model: Model) -> None:
        self.model = model

    @abstractmethod
    def start(self, batch: int) -> Beliefs:
        """The initial belief, `batch` times."""

    @abstractmethod
    def predict(self, beliefs: Own, controls: int | Ints, time: float | Floats | None = None) -> Beliefs:
        """One step on, to `time`, which is `Model.wall_clock` or None.

        A negative control is unknown. Either may be given by row.
        """

    @abstractmethod
    def update(self, beliefs: Own, sensor: int, codes: Floats, again: bool = False) -> tuple[Beliefs, Evidence]:
        """Bayes' rule, for one reading of this sensor in each row. `again` says that others came since `predict`."""

    @abstractmethod
    def skip(self, beliefs: Own, steps: int) -> Beliefs:
        """Many steps on, under unknown controls."""

    @abstractmethod
    def loosen(self, beliefs: Own) -> Beliefs:
        """After a gap of unknown length: the same beliefs, less sure, so that a few readings settle them either way."""

    @abstractmethod
    def forget(self, beliefs: Own, watches: tuple[int, ...]) -> Beliefs:
        """Know nothing of these parts of the state, and keep the rest."""

    @abstractmethod
    def stand_in(self, beliefs: Own, row: int, sensor: int, code: float) -> float | None:
        """For an outlier, the code to believe if it repeats. None for a plausible reading."""

    @abstractmethod
    def alarm_log_odds(self, beliefs: Own) -> Floats:
        """[batch, alarm], finite. Unlike a probability, this still shows which way a near certainty has moved."""

    @abstractmethod
    def entropy(self, beliefs: Own) -> Floats:
        """[batch], in nats."""

    @abstractmethod
    def scorer(self, objective: Objective) -> Callable[[Own], Floats]:
        """From beliefs to [batch] scores, where higher is better."""

    @abstractmethod
    def outlook(self, objective: Objective | None, sets: list[tuple[int, ...]], view: View | None) -> Outlook:
        """With no objective it gives no gains, and with no view no features."""

    @abstractmethod
    def save(self, beliefs: Own) -> list[SavedBelief]: ...

    @abstractmethod
    def load(self, saved: SavedBelief) -> Beliefs:
        """One belief, matched by name. Raises InputError if it is of another model."""

    @abstractmethod
    def rehearse(self) -> Iterator[tuple[Beliefs, Beliefs, Floats]]:
        """A few fixed steps for a bundle's self-test: the predicted belief, the one before, and some figures after."""

    # What users see. A state has discrete variables or numbers, so one half of these stays empty.

    def estimates(self, beliefs: Own) -> list[dict[str, Estimate]]:
        return [{} for _ in range(len(beliefs))]

    def marginals(self, beliefs: Own) -> Floats:
        """[batch, value]: every value of every variable, in the model's order."""
        return np.empty((len(beliefs), 0))

    def mode(self, beliefs: Own) -> tuple[Ints, Floats]:
        """The most probable visible state as [batch, variable] value indices, and its probability."""
        return np.empty((len(beliefs), 0), int), np.ones(len(beliefs))

    def marginal_modes(self, beliefs: Own) -> tuple[Ints, Floats]:
        """Each variable's most probable value and that value's probability, both [batch, variable]."""
        marginals = self.marginals(beliefs)
        modes = marginals.take(self._value_grid, axis=1).argmax(axis=2)
        return modes, np.take_along_axis(marginals, self._value_grid[:, 0] + modes, axis=1)

    @cached_property
    def _value_grid(self) -> Ints:
        """[variable, value] places in `marginals`. A variable with fewer values repeats its last."""
        starts, stops = np.array([(each.start, each.stop) for each in self.value_slices]).T[..., None]
        grid: Ints = np.minimum(starts + np.arange((stops - starts).max()), stops - 1)
        return grid

    def joint(self, beliefs: Own) -> Floats:
        """[batch, visible state], with variables in the model's order, the last changing fastest."""
        raise InputError(f"{self.model.name}: its filter has no joint vector. Use the marginals or the estimates.")

    @cached_property
    def value_slices(self) -> list[slice]:
        """Where each variable's values lie in `marginals`."""
        ends = [0, *accumulate(len(variable.values) for variable in self.model.variables)]
        return [slice(start, end) for start, end in pairwise(ends)]

    def named(self, marginals: Sequence[float]) -> dict[str, dict[Value, float]]:
        """One row of `marginals` as variable -> value -> probability."""
        pairs = zip(self.model.variables, self.value_slices, strict=True)
        return {each.name: dict(zip(each.values, marginals[place], strict=True)) for each, place in pairs}


class FilterSpec(Protocol):
    """A filter as the plain data that a bundle stores."""

    @property
    def name(self) -> str:
        """For logs and messages, such as "exact"."""

    def build(self, model: Model, seed: int = 0) -> Filter: ...

    def check(self, model: Model) -> None:
        """Raises Malformed unless it fits the model, and its sizes are within the limits."""

    def belief_bytes(self, model: Model) -> int:
        """Of one belief."""

    def describe(self) -> dict[str, Any]:
        """For `inspect`: `filter`, and `method` in words."""
