"""A state made of numbers: how each one moves, the sensors that read one, and the alarms on one."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.model.alarms import PLAIN_SIGHT, Alarm
from edgesched.model.responses import Response
from edgesched.model.sensors import Sensor

if TYPE_CHECKING:
    from edgesched.model import Model

DAY = 86400.0
UNREST_HALF_LIFE = 70.0  # steps, for the noise of an adapting number to calm down
MOST_HARMONICS = 12
MOST_STATES = 256  # of the Kalman filter, whose step takes their cube
LARGEST = 1e15  # of any figure of a number
_STRAIGHT = 2.0**100  # a knee so far off that the warp changes no digit
_TELLING = 10  # tolerances; a sensor shows an alarm as well as it tells apart values this far from each other
_TURNS = np.arange(1, MOST_HARMONICS + 1) * (2j * np.pi / DAY)
_MOST_BEND = 40.0  # keeps sinh finite, however wide an interval has grown


@dataclass(frozen=True, eq=False)
class Warp:
    """The scale on which a number moves: its own near `floor`, and logarithmic from about `knee` above that.

    Unlike a logarithm it takes any value. The fields may be [number] arrays, to warp several numbers at once.
    """

    floor: float | Floats = 0.0
    knee: float | Floats = _STRAIGHT

    @cached_property
    def is_straight(self) -> bool:
        return bool(np.all(self.knee == _STRAIGHT))

    def __call__(self, values: Any) -> Any:
        return values if self.is_straight else self.floor + self.knee * np.arcsinh((values - self.floor) / self.knee)

    def undo(self, warped: Floats) -> Floats:
        values: Floats = warped if self.is_straight else self.floor + self.knee * np.sinh(self._bend(warped))
        return values

    def slope(self, warped: Floats) -> Any:
        """The user's units in one warped unit."""
        return 1.0 if self.is_straight else np.cosh(self._bend(warped))

    def _bend(self, warped: Floats) -> Floats:
        bend: Floats = np.maximum(np.minimum((warped - self.floor) / self.knee, _MOST_BEND), -_MOST_BEND)
        return bend


@dataclass(frozen=True, eq=False)
class Swing:
    """A passing part of a number. With a period it is a wave, whose height and phase wander.

    A smooth one has momentum: the noise pushes its pace, so a rise that has begun is expected to go on for a while.
    """

    half_life: float  # steps
    sd: float  # its long-run size, apart from what it follows
    period: float | None = None  # steps
    follows: dict[int, float] = field(default_factory=dict)  # earlier number -> weight; it lags behind their sum
    smooth: bool = False

    @property
    def size(self) -> int:
        return 2 if self.period or self.smooth else 1


@dataclass(frozen=True, eq=False)
class Number:
    """A drifting level, plus a daily pattern, swings, and a share of how far other numbers are from their start.

    `start`, `range` and `tolerance` are in the user's units. All other sizes are on the warped scale.
    """

    name: str
    start: float
    spread: float  # the standard deviation of the level at the start
    drift: float  # that of its change in one step
    tolerance: float  # errors of this size count alike for all numbers
    unit: str = ""
    trend: float = 0.0  # the level's mean change in one step
    half_life: float | None = None  # steps, of the level's return to `start`
    warp: Warp = field(default_factory=Warp)
    range: tuple[float, float] = (-math.inf, math.inf)
    daily: tuple[tuple[float, float], ...] = ()  # the cosine and sine of one turn a day, of two, and so on
    follows: dict[int, float] = field(default_factory=dict)  # earlier number -> weight
    swings: tuple[Swing, ...] = ()
    adapts: bool = True  # if not, it has a plain Kalman filter
    helper: bool = False  # followed only for what it says of others

    @property
    def size(self) -> int:
        return 1 + sum(swing.size for swing in self.swings)

    @property
    def weights(self) -> list[dict[int, float]]:
        """What it follows at once, and then what each swing follows."""
        return [self.follows, *(swing.follows for swing in self.swings)]

    @property
    def followed(self) -> list[int]:
        """The numbers that it or its swings follow."""
        return sorted({other for each in self.weights for other in each})

    def fits(self, place: int) -> bool:
        """Whether its figures are sound, for the number at this place in a model."""
        links = [link for each in self.weights for link in each.items()]
        lengths = [each for swing in self.swings for each in (swing.half_life, swing.period)] + [self.half_life]
        sizes = [self.spread, self.drift, *(swing.sd for swing in self.swings)]
        figures = [self.start, self.trend, self.warp.floor, *sizes, *np.ravel(self.daily), *(each for _, each in links)]
        return (
            all(0 <= other < place for other, _ in links)
            and all(each is None or 1 / LARGEST <= each <= _STRAIGHT for each in (*lengths, self.warp.knee))
            and bool((np.abs(np.array(figures)) <= LARGEST).all())
            and not any(swing.smooth and swing.period for swing in self.swings)
            and min(sizes) >= 0
            and 1 / LARGEST <= self.tolerance <= LARGEST
            and self.range[0] < self.range[1]
            and len(self.daily) <= MOST_HARMONICS
        )


@dataclass(frozen=True, eq=False)
class Noisy(Response):
    """Readings of one number, with normal noise in the user's units."""

    kind = "number"
    readings = ()
    sd: float

    def draw(self, rows: Ints, uniform: Floats, valid: tuple[float, float]) -> Floats:
        """Here `rows` are the number's true values."""
        normal = np.sqrt(-2 * np.log1p(-uniform[:, 0])) * np.cos(2 * np.pi * uniform[:, 1])
        drawn: Floats = np.clip(rows + self.sd * normal, *valid)
        return drawn

    def fits(self, model: "Model", watches: tuple[int, ...]) -> bool:
        return len(watches) == 1 and watches[0] < len(model.numbers) and 1 / LARGEST <= self.sd <= LARGEST

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"sd": self.sd}


@dataclass(frozen=True)
class Threshold(Alarm):
    """An alarm on the chance that a number is above one limit or below another. `variable` is the number's place."""

    above: float = math.inf
    below: float = -math.inf

    def holds(self, values: Floats) -> Floats:
        return (values > self.above) | (values < self.below)

    def sight(self, model: "Model") -> Floats:
        """Only the number's own sensors count: a helper can move the estimate, but it cannot vouch for it."""
        errors = np.array([sensor_sd(each.response) for each in model.sensors])
        own = np.array([each.watches == (self.variable,) for each in model.sensors])
        distance = (_TELLING * model.numbers[self.variable].tolerance / errors) ** 2 / 8
        sight: Floats = own * np.clip(distance, 0.01, PLAIN_SIGHT)
        return sight

    def fits(self, model: "Model") -> bool:
        return 0 <= self.variable < len(model.numbers) and self.below < self.above

    def describe(self, model: "Model") -> dict[str, Any]:
        name = model.numbers[self.variable].name
        limits = {side: each for side, each in (("above", self.above), ("below", self.below)) if math.isfinite(each)}
        when = " or ".join(f"{side} {limit:g}" for side, limit in limits.items())
        return {"variable": name, **limits, "when": f"{name} is {when}"}


def sensor_sd(response: Response) -> float:
    assert isinstance(response, Noisy), "a model of numbers has no other sensors"
    return response.sd


def read_cost(sensor: Sensor) -> float:
    """Of one reading, from cold."""
    return sensor.switch_on_cost + sensor.cost * (sensor.warmup + 1)


def harmonics(time: float | Floats, count: int) -> Floats:
    """[..., 2 * count]: what `Number.daily` weighs, at these seconds on the wall clock."""
    turns = np.multiply.outer(time % DAY, _TURNS[:count])
    pairs: Floats = np.exp(turns).view(float)
    return pairs
