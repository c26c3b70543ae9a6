"""The Kalman filter as a bundle names it."""

from dataclasses import dataclass
from typing import Any

from edgesched.errors import require
from edgesched.filters.kalman.filter import KalmanFilter
from edgesched.model import Model
from edgesched.model.linear import count_states
from edgesched.model.numbers import MOST_STATES


@dataclass(frozen=True)
class Kalman:
    """The model's numbers say all there is to say, so this holds nothing."""

    @property
    def name(self) -> str:
        return "kalman"

    def build(self, model: Model, seed: int = 0) -> KalmanFilter:
        return KalmanFilter(model)

    def check(self, model: Model) -> None:
        sound = all(number.fits(place) for place, number in enumerate(model.numbers))
        require(sound and model.tracked and not (model.variables or model.controls), "a number")
        require(len(set(model.part_names)) == model.part_count, "a name")
        require(count_states(model.numbers) <= MOST_STATES, "the number of states")

    def belief_bytes(self, model: Model) -> int:
        return 8 * (count_states(model.numbers) + 5) ** 2

    def describe(self) -> dict[str, Any]:
        return {"filter": self.name, "method": "a Kalman filter"}
