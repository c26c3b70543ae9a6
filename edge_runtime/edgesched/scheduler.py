"""The `Scheduler`: one step of filter, rules and policy at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.bundle import Bundle
from edgesched.errors import InputError, unknown_name
from edgesched.filters import Beliefs
from edgesched.filters.base import Update, lift
from edgesched.model.sensors import Binned, Gaussian
from edgesched.policies import PolicySpec, Situation
from edgesched.policies.rules import Choices, RuleState, pick
from edgesched.posterior import Posterior
from edgesched.watch.health import Health, Record

_FLOATS = (float, np.floating)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """What a scheduler must remember across a restart. It does not depend on the policy."""

    step: int
    layout: tuple[int, ...]  # the order of the variables in `weights`; empty for particles
    weights: Floats  # [member]
    states: Ints | None  # [member, variable]
    balance: float
    silent: int
    health: tuple[Record, ...]


class Scheduler:
    """Call `choose`, power those sensors, and give what they say to `observe`."""

    def __init__(
        self, bundle: Bundle, *, policy: PolicySpec | None = None, choices: Choices | None = None, seed: int = 0
    ) -> None:
        """`policy` and `choices` stand in for the bundle's own. Only a particle filter uses the seed."""
        self.bundle, self.model = bundle, bundle.model
        contents = bundle.contents
        running = replace(contents, policy=policy or contents.policy, choices=choices or contents.choices)  # type: ignore[arg-type]
        self.filter, self.rules, self._policy = running.assemble(seed)
        self._subsets = running.choices.subsets
        self._names = [[self.model.sensors[sensor].name for sensor in subset] for subset in self._subsets]
        self._running_costs = self.rules.running_costs.tolist()
        self._updates: list[dict[int, Update]] = [{} for _ in self.model.sensors]
        self.reset()

    @classmethod
    def load(cls, name: str | Path) -> "Scheduler":
        """From the bundle at this path, else the built-in of this name."""
        return cls(Bundle.load(name))

    def reset(self) -> None:
        """Back to step 0: the initial belief, an empty balance, every sensor off and trusted."""
        self.step = self._read_at = 0
        self.cost = 0.0  # of the current step
        self._beliefs = self.filter.start(1)
        self._state = self._state_before = self.rules.start(1)
        self._health = Health(self.model.sensors)
        self._awaited: tuple[int, ...] = ()

    def choose(self, control: str | None = None) -> list[str]:
        """Advance one step under `control` (None is unknown), and name the sensors to power."""
        previous, state, health, rules = self._beliefs, self._state, self._health, self.rules
        self._beliefs = self.filter.predict(previous, self.model.find_control(control))
        self.step += 1
        preferences = self._policy(Situation(self.step, self._beliefs, previous, state))
        probe = None if health.unhealthy is None else health.probe(self.step)
        chosen = pick(preferences, rules.allowed(state, health.unhealthy, probe))
        subset: int = chosen.item()
        self._awaited, self.cost = self._subsets[subset], self._running_costs[subset]
        if rules.has_state:
            self._state_before = state
            self._state, costs = rules.advance(state, chosen)
            if rules.has_memory:
                ready = rules.ready(state)[0]
                self._awaited, self.cost = tuple(sensor for sensor in self._awaited if ready[sensor]), costs.item()
        return self._names[subset].copy()

    @property
    def ready(self) -> list[str]:
        """Between `choose` and `observe`: the chosen sensors that are warm, and owe a reading."""
        return [self.model.sensors[sensor].name for sensor in self._awaited]

    @property
    def balance(self) -> float:
        """The budget's banked balance; 0 if there is no budget."""
        return float(self._state.balance[0])

    def observe(self, readings: Mapping[str, object]) -> Posterior:
        """Apply readings from any sensors. One that is left out, None or NaN is no evidence."""
        arrived = {}
        for name, reading in readings.items():
            sensor = self.model.sensor_index.get(name)
            if sensor is None:
                raise InputError(f"{self.model.name}: {unknown_name('sensor', name, self.model.sensor_index)}")
            if reading is not None and not (isinstance(reading, _FLOATS) and reading != reading):
                arrived[sensor] = reading
        for sensor in self._awaited:
            if sensor not in arrived:
                self._health.missed(sensor, self.step)
        self._awaited = ()

        flags = []
        for sensor, reading in arrived.items():
            if self._read_at == self.step:  # many sharp readings in one step could underflow
                self._beliefs = Beliefs(lift(self._beliefs.weights.copy()), self._beliefs.states)
            self._read_at = self.step
            problem = self._apply(sensor, reading)
            if problem:
                flags.append(f"{problem}:{self.model.sensors[sensor].name}")
        all_flags = tuple(dict.fromkeys([*flags, *self._health.flags])) if flags else self._health.flags
        return Posterior(self.filter, self._beliefs, self.step, all_flags)

    def _apply(self, index: int, reading: object) -> str | None:
        """Update the belief by one reading, and say what was wrong with it, if anything."""
        sensor = self.model.sensors[index]
        response = sensor.response
        code = response.encode(reading)
        was_stuck = self._health.records[index].fault == "stuck"
        problem = self._health.judge(index, code, self.step)
        if problem == "stuck" and not was_stuck:  # the belief rests on readings that were false
            self._beliefs = self.filter.forget(self._beliefs, sensor.watches)
        if problem or code is None:
            return problem
        if isinstance(response, Gaussian):  # no state ever gives a number a density of 0
            self._beliefs, _ = self.filter.condition(
                self._beliefs, sensor.watches, response.likelihood(np.array([code]))
            )
            return None
        column = response.bin(code) if isinstance(response, Binned) else int(code)
        update = self._updates[index].get(column)
        if update is None:
            likelihood = response.table.T[column : column + 1]
            update = self._updates[index][column] = self.filter.updater(sensor.watches, likelihood)
        self._beliefs, ruled_out = update(self._beliefs)
        if ruled_out is None:
            return None
        return "unexpected" if response.table[:, column].any() else "impossible"

    def unanswered(self, *, sent: bool = True) -> Posterior:
        """End a step in which the link gave no reply, blaming no sensor.

        A request that was sent is charged. One that was not, as the port was closed, costs nothing.
        """
        self._awaited = ()
        if not sent:
            self.cost = 0.0
            self._state = self.rules.interrupt(self._state)
            self._state.balance = self.rules.idle(self._state_before, 1).balance
        return self.observe({})

    def power_lost(self, *, powered_again: bool = False) -> None:
        """The node was reset or its lease ran out, so warm-ups start again.

        With `powered_again`, that happened before this step's request, which the node then served.
        """
        on = self._state.on_for > 0
        self._state = self.rules.interrupt(self._state)
        if powered_again:
            self._state.on_for = on.astype(int)
            self._awaited = tuple(sensor for sensor in self._awaited if not self.rules.warmups[sensor])

    def skip(self, steps: int) -> None:
        """Predict across missed steps, with unknown controls and every sensor off."""
        if not isinstance(steps, int | np.integer) or steps < 0:
            raise InputError(f"skip needs a whole number of steps, 0 or more, not {steps!r}.")
        if steps:
            self.age(int(steps))
            self._state = self.rules.idle(self._state, int(steps))
            self.step += int(steps)
            self._awaited = ()

    def age(self, steps: int) -> None:
        """Let the belief alone run on, as across a hole in a recorded log. No budget is earned, and no turn is lost."""
        self._beliefs = self.filter.skip(self._beliefs, steps)

    def lose_track(self) -> None:
        """After a gap of unknown length: believe the model's long-run distribution."""
        self._beliefs = self.filter.long_run()

    def snapshot(self) -> Snapshot:
        states = self._beliefs.states
        return Snapshot(
            step=self.step,
            layout=getattr(self.bundle.contents.engine, "layout", ()),
            weights=self._beliefs.weights[0],
            states=None if states is None else states[0],
            balance=self.balance,
            silent=int(self._state.silent[0]),
            health=tuple(replace(record) for record in self._health.records),
        )

    def restore(self, snapshot: Snapshot) -> None:
        """Carry on from a snapshot taken with the same model and filter, with every sensor off."""
        fresh = self.snapshot()
        if (snapshot.layout, snapshot.weights.shape, len(snapshot.health)) != (
            fresh.layout,
            fresh.weights.shape,
            len(fresh.health),
        ):
            raise InputError(f"The snapshot is of another model or filter than {self.bundle.origin}.")
        self.reset()
        self.step = snapshot.step
        self._beliefs[:] = Beliefs(snapshot.weights, snapshot.states)
        state = RuleState(self._state.on_for, np.array([snapshot.balance]), np.array([snapshot.silent]))
        self._state = self._state_before = self.rules.idle(state, 0)
        self._health = Health(self.model.sensors, tuple(replace(record) for record in snapshot.health))
