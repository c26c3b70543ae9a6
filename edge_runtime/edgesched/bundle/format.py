"""The stored form of a bundle. Tags and keys never change once released; docs/reference/bundle.md describes them."""

from edgesched.bundle.selftest import SelfTest
from edgesched.filters.discrete.operators import Branch, Contraction, Dense, Operators, Sparse
from edgesched.filters.discrete.particles import Particles
from edgesched.filters.discrete.product import Product
from edgesched.filters.kalman import Kalman
from edgesched.model import Alarm, Control, Model, Schedule, Variable
from edgesched.model.gaussian import Gaussian
from edgesched.model.levels import Levels
from edgesched.model.numbers import Noisy, Number, Swing, Threshold, Warp
from edgesched.model.objectives import Objective
from edgesched.model.responses import Binned, Categorical
from edgesched.model.sensors import Sensor, SteadyLimit, StuckLimit
from edgesched.model.spiky import Spiky
from edgesched.policies import Greedy, Network, Pricing, Timer
from edgesched.policies.network import Inputs
from edgesched.policies.rules import Choices
from edgesched.storage.packing import (
    ARRAY,
    BYTES,
    FLAG,
    INTEGER,
    INTEGERS,
    NUMBER,
    NUMBERS,
    TEXT,
    TEXTS,
    VALUE,
    VALUES,
    Field,
    Kind,
    Many,
    Map,
    Maybe,
    OneOf,
    Record,
    Word,
    later,
)

FORMAT = "edgesched-bundle"
FORMAT_VERSION = 2

_GROUPS = Many(INTEGERS)

_RESPONSE = OneOf(
    Record("Categorical", Categorical, readings=VALUES, table=ARRAY),
    Record("Binned", Binned, edges=NUMBERS, table=ARRAY),
    Record("Gaussian", Gaussian, mean=ARRAY, sd=ARRAY),
    Record("Spiky", Spiky, mean=ARRAY, sd=ARRAY, spikes=NUMBER),
    Record("Noisy", Noisy, sd=NUMBER),
)
_STUCK = Record("StuckLimit", StuckLimit, steps=INTEGER, reads=INTEGER)
_SENSOR = Record(
    "Sensor",
    Sensor,
    name=TEXT,
    watches=INTEGERS,
    response=_RESPONSE,
    cost=NUMBER,
    switch_on_cost=NUMBER,
    warmup=INTEGER,
    valid=Many(NUMBER, 2),
    stuck=Maybe(_STUCK),
    stuck_at=Map(VALUE, _STUCK),
    usual=later(Many(NUMBER, 2)),
    misfit_slack=later(NUMBER),
    steady=later(Maybe(Record("SteadyLimit", SteadyLimit, steps=INTEGER, reads=INTEGER, within=NUMBER))),
    levels=later(Maybe(Record("Levels", Levels, assets=TEXTS, mean=ARRAY, sd=ARRAY))),
)
_VARIABLE = Record(
    "Variable",
    Variable,
    name=TEXT,
    values=VALUES,
    initial=ARRAY,
    parents=INTEGERS,
    table=ARRAY,
    regimes=INTEGER,
    daily=later(Maybe(ARRAY)),
)
_CONTROL = Record("Control", Control, name=TEXT, probability=NUMBER, tables=Map(INTEGER, ARRAY))
_SCHEDULE = Record(
    "Schedule",
    Schedule,
    at_least=INTEGER,
    at_most=INTEGER,
    subsets=Maybe(_GROUPS),
    exclusive=_GROUPS,
    max_silence=Maybe(INTEGER),
    always=later(INTEGERS),
    passive=later(INTEGERS),
)
_ALARM_KEYS: dict[str, Kind | Field] = {
    "name": TEXT,
    "variable": INTEGER,
    "value": INTEGER,
    "raise_at": NUMBER,
    "clear_at": NUMBER,
    "within": later(Maybe(INTEGER)),
}
_ALARM = OneOf(
    Record("Alarm", Alarm, **_ALARM_KEYS), Record("Threshold", Threshold, **_ALARM_KEYS, above=NUMBER, below=NUMBER)
)
_FOLLOWS = Map(INTEGER, NUMBER)
_NUMBER = Record(
    "Number",
    Number,
    name=TEXT,
    start=NUMBER,
    spread=NUMBER,
    drift=NUMBER,
    tolerance=NUMBER,
    unit=TEXT,
    trend=NUMBER,
    half_life=Maybe(NUMBER),
    warp=Record("Warp", Warp, floor=NUMBER, knee=NUMBER),
    range=Many(NUMBER, 2),
    daily=Many(Many(NUMBER, 2)),
    follows=_FOLLOWS,
    swings=Many(
        Record("Swing", Swing, half_life=NUMBER, sd=NUMBER, period=Maybe(NUMBER), follows=_FOLLOWS, smooth=FLAG)
    ),
    adapts=FLAG,
    helper=FLAG,
)
MODEL = Record(
    "Model",
    Model,
    name=TEXT,
    variables=Many(_VARIABLE),
    sensors=Many(_SENSOR),
    controls=Many(_CONTROL),
    schedule=_SCHEDULE,
    alarms=Many(_ALARM),
    step_seconds=NUMBER,
    episode_steps=INTEGER,
    score_from=INTEGER,
    control_column=Maybe(TEXT),
    numbers=later(Many(_NUMBER)),
    timezone=later(Maybe(TEXT)),
)

_STAGE = OneOf(
    Record("Dense", Dense, matrix=ARRAY),
    Record("Sparse", Sparse, width=INTEGER, targets=ARRAY, sources=Maybe(ARRAY), entries=Maybe(ARRAY)),
    Record("Contraction", Contraction, shape=INTEGERS, order=INTEGERS, kernel=ARRAY),
)
_BRANCH = Record("Branch", Branch, weight=NUMBER, route=INTEGERS)
_WHOLE_FILTERS = (
    Record("Operators", Operators, layout=INTEGERS, stages=Many(_STAGE), routes=_GROUPS, unknown=Many(_BRANCH)),
    Record("Particles", Particles, count=INTEGER),
)
FILTER = OneOf(
    *_WHOLE_FILTERS,
    Record("Product", Product, groups=_GROUPS, filters=Many(Maybe(OneOf(*_WHOLE_FILTERS))), is_tied=FLAG),
    Record("Kalman", Kalman),
)

CHOICES = Record(
    "Terms",
    Choices,
    subsets=_GROUPS,
    budget=Maybe(NUMBER),
    price=NUMBER,
    bank=later(NUMBER),
    guards=later(FLAG),
    checks=later(NUMBER),
    assets=later(INTEGER),
)
OBJECTIVE = Record("Objective", Objective, kind=Word("entropy", "map", "marginal", "error"), focus=INTEGERS)
_PRICING = Record("Pricing", Pricing, flat=NUMBER, scarcity=NUMBER, eases_in=later(FLAG))
_INPUTS = Record("Inputs", Inputs, view=Word("moments", "belief"), objective=Maybe(OBJECTIVE), pricing=_PRICING)
POLICY = OneOf(
    Record("Network", Network, onnx=BYTES, inputs=_INPUTS),
    Record("Greedy", Greedy, objective=OBJECTIVE, pricing=_PRICING, commits=FLAG),
    Record("Periodic", Timer, cycle=INTEGERS),
)
SELF_TEST = Record("SelfTest", SelfTest, marginals=ARRAY, preferences=ARRAY)
