"""A batch of real assets under one bundle: a `Tracker`, and the judging of what their sensors say."""

from collections.abc import Callable, Collection, Mapping
from datetime import datetime

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.bundle import Blueprint
from edgesched.errors import InputError
from edgesched.policies import Situation
from edgesched.policies.patrol import Demands
from edgesched.policies.rules import Rules, RuleState, check_budget, pick
from edgesched.step.findings import Findings
from edgesched.step.hearing import Arrivals, Hearing
from edgesched.step.snapshots import Snapshot
from edgesched.step.tracker import Tracker
from edgesched.watch.health import SensorHealth
from edgesched.watch.ward import Ward

_FLOATS = (float, np.floating)


def _whole(steps: int) -> int:
    if not isinstance(steps, int | np.integer) or steps < 0:
        raise InputError(f"Give a whole number of steps, 0 or more, not {steps!r}.")
    return int(steps)


class Assets:
    """In each step call `predict`, `commit` one of the `allowed` subsets in each row, and `observe`."""

    def __init__(self, blueprint: Blueprint, batch: int, seed: int = 0) -> None:
        self.blueprint, self.model, self.batch = blueprint, blueprint.model, batch
        self.filter, self.rules, self.policy = blueprint.assemble(seed)
        self.names = [""] * batch  # by row, for the sensors' `levels`; set them in place
        self._withheld: Bools | None = None  # [batch, sensor]
        self._avoided: Bools | None = None
        self.reset()

    def reset(self) -> None:
        self.tracker = Tracker(self.filter, self.rules, self.batch)
        self.ward = Ward(self.model, self.batch)
        self.time: float | Floats | None = None  # of the step, on the model's wall clock; a replay's is by row
        self.costs: Floats = np.zeros(self.batch)  # of the step
        self.awaited: dict[int, tuple[int, ...]] = {}  # row -> the sensors that are powered and warm
        self._chosen: Ints = np.zeros(self.batch, int)
        self._before: RuleState = self.tracker.state  # as the step began
        self._hearing = Hearing(self.tracker, self.ward, self.names)

    def set_budget(self, budget: float | None, *, strict: bool = True) -> None:
        """One too small for the rules is refused. Unless `strict`, only `always` must be paid, and waits give way."""
        check_budget(budget)
        resting = self.blueprint.resting(budget)
        rules = Rules(self.model, resting.choices)
        if strict or (budget is not None and budget < rules.standing_cost):
            rules.check()
        before = self.rules.patrol
        if (budget is None) != (self.rules.choices.budget is None):
            self._rebuild(resting)
        else:
            self.rules.set_budget(budget)
        if before and self.rules.patrol:
            self.tracker.alarms.repace(before, self.rules.patrol)
        self.tracker.state.balance = np.minimum(self.tracker.state.balance, self.rules.capacity)

    def withhold(self, row: int, sensors: Collection[int]) -> None:
        """From now on these are never asked for, but are believed when they arrive."""
        if () not in self.rules.choices.subsets:
            self._rebuild(self.blueprint.resting(self.rules.choices.budget))
        if self._withheld is None:
            self._withheld = np.zeros((self.batch, len(self.model.sensors)), bool)
        self._withheld[row, list(sensors)] = True

    def avoid(self, row: int, sensors: Collection[int]) -> None:
        """In this row, pass over just these sensors as if they were unhealthy, though nothing is held against them."""
        avoided = np.zeros((self.batch, len(self.model.sensors)), bool) if self._avoided is None else self._avoided
        avoided[row] = np.isin(np.arange(avoided.shape[1]), list(sensors))
        self._avoided = avoided if sensors or avoided.any() else None

    @property
    def _shunned(self) -> Bools | None:
        unhealthy, avoided = self.ward.unhealthy, self._avoided
        return unhealthy if avoided is None else avoided if unhealthy is None else unhealthy | avoided

    def release(self, row: int) -> None:
        """Undo `withhold`."""
        if self._withheld is not None:
            self._withheld[row] = False

    def _rebuild(self, blueprint: Blueprint) -> None:
        rules = Rules(self.model, blueprint.choices)
        self.blueprint, self.rules, self.policy = blueprint, rules, blueprint.policy.build(self.filter, rules)
        self.tracker.rules = rules

    def _time_after(self, steps: int) -> float | Floats | None:
        return None if self.time is None else self.time + steps * self.model.step_seconds

    def predict(self, controls: int | Ints, time: datetime | None) -> Situation:
        """With no `time`, it is a step after the last."""
        if time is not None:
            self.time = self.model.wall_clock(time)
        elif self.time is not None:
            self.time += self.model.step_seconds
        return self.tracker.predict(controls, self.time)

    def foresee(self, controls: int | Ints, time: datetime | None) -> Situation:
        """What `predict` would give. Nothing moves on."""
        return self.tracker.foresee(controls, self._time_after(1) if time is None else self.model.wall_clock(time))

    def demands(self, step: int) -> Demands | None:
        unusable, probes = self._shunned, None
        if self.ward.unhealthy is not None:
            askable = self.rules.askable if self._avoided is None else self.rules.askable & ~self._avoided
            probes = self.ward.probes(step, askable if self._withheld is None else askable & ~self._withheld)
        if self._withheld is not None:
            unusable = self._withheld if unusable is None else unusable | self._withheld
        return self.tracker.demands(unusable, probes)

    def allowed(self, demands: Demands | None, state: RuleState | None = None) -> Bools | None:
        return self.rules.allowed(state or self.tracker.state, demands, self._shunned, self._withheld)

    def prefer(self, situation: Situation) -> Ints:
        """In each row, the allowed subset that the policy likes best."""
        is_free = not self.rules.can_forbid and self.ward.unhealthy is self._avoided is self._withheld is None
        return pick(self.policy(situation), None if is_free else self.allowed(self.demands(situation.step)))

    def commit(self, subsets: Ints) -> dict[int, tuple[int, ...]]:
        """Charge for one subset in each row. Gives the sensors to power, for the rows that have any."""
        rules, self._before, self._chosen = self.rules, self.tracker.state, subsets
        self.costs = self.tracker.commit(subsets)
        listed, powered = rules.powered_sensors, {}
        for row, subset in enumerate(subsets.tolist()):
            if listed[subset]:
                powered[row] = listed[subset]
        if self._withheld is not None and self.model.schedule.always:
            powered = self._only(powered, ~self._withheld)
        self.awaited = self._only(powered, rules.ready(self._before)) if rules.has_memory else powered.copy()
        return powered

    @staticmethod
    def _only(sensors: dict[int, tuple[int, ...]], kept: Bools) -> dict[int, tuple[int, ...]]:
        narrowed = ((row, tuple(filter(kept[row].item, each))) for row, each in sensors.items())
        return {row: each for row, each in narrowed if each}

    def charge(self, row: int, cost: float) -> None:
        """Add to the step's cost in one row, or give some back."""
        total = self.costs[row] + cost
        self.costs[row] = 0.0 if total < 1e-9 * abs(cost) else total
        if (budget := self.rules.choices.budget) is not None:
            self.tracker.state.balance[row] = min(
                self._before.balance[row] + budget - self.costs[row], self.rules.capacity
            )

    def excuse(self, row: int, sensors: Collection[int], *, sent: bool) -> None:
        """The link failed for these sensors, so they are not to blame. A request that was not sent costs nothing."""
        self.awaited[row] = tuple(sensor for sensor in self.awaited.get(row, ()) if sensor not in sensors)
        if not sent:
            for index in set(self.rules.powered_sensors[self._chosen[row]]).intersection(sensors):
                sensor = self.model.sensors[index]
                self.charge(row, -sensor.cost - sensor.switch_on_cost * (self._before.on_for[row, index] == 0))
            self.power_lost(row, sensors, powered_again=False)

    def power_lost(self, row: int, sensors: Collection[int], *, powered_again: bool) -> None:
        """Their warm-ups start again. With `powered_again`, that was before this step's request, which was served."""
        state, places = self.tracker.state, list(sensors)
        # A warm-up that was cut short was a request all the same, so it ends a silence.
        state.silent[row] *= not self.rules.warming(state[row : row + 1])[0, places].any()
        state.on_for[row, places] = (state.on_for[row, places] > 0) * powered_again
        if powered_again:
            cold = {sensor for sensor in sensors if self.rules.warmups[sensor]}
            self.awaited[row] = tuple(sensor for sensor in self.awaited.get(row, ()) if sensor not in cold)

    def sort(self, readings: Mapping[str, object], row: int, arrivals: Arrivals) -> Arrivals:
        """Add one row's readings to `arrivals`. None and NaN are no reading."""
        if not hasattr(readings, "items"):
            raise InputError(f'observe takes readings by sensor, such as {{"flow": 21.5}}, not {readings!r:.60}.')
        for name, reading in readings.items():
            sensor = self.model.find_sensor(name)
            if reading is not None and not (isinstance(reading, _FLOATS) and reading != reading):
                arrivals.setdefault(sensor, {})[row] = reading
        return arrivals

    def observe(self, arrivals: Arrivals) -> Findings:
        """Judge each reading, believe the sound ones, and settle the alarms."""
        awaited, self.awaited = self.awaited, {}
        return self._hearing.hear(arrivals, awaited)

    def skip(self, steps: int) -> None:
        if _whole(steps):
            self.tracker.skip(int(steps))
            self.time, self.awaited = self._time_after(int(steps)), {}

    def age(self, steps: int) -> None:
        """Let the beliefs and the clock alone run on."""
        steps = _whole(steps)
        self.tracker.beliefs, self.time = self.filter.skip(self.tracker.beliefs, steps), self._time_after(steps)

    def snapshots(self) -> list[Snapshot]:
        self.tracker.settle()  # so that the arrays in the snapshots are not written over
        tracker, state, names = self.tracker, self.tracker.state, self.model.sensor_index
        health = [
            {name: each.copy() for name, each in zip(names, self.ward.records.get(row, ()), strict=False)}
            for row in range(self.batch)
        ]
        beliefs, alarms = self.filter.save(tracker.beliefs), tracker.alarms.save()
        balances, silent, times = state.balance.tolist(), state.silent.tolist(), np.full(self.batch, self.time).tolist()
        snapshots = [
            Snapshot(
                step=tracker.step,
                belief=beliefs[row],
                balance=balances[row],
                silent=silent[row],
                health=health[row],
                alarms=alarms[row],
                time=times[row],
                emptied_at=tracker.emptied_at,
            )
            for row in range(self.batch)
        ]
        for row, sensor in np.argwhere(state.on_for).tolist():
            snapshots[row].on_for[self.model.sensors[sensor].name] = int(state.on_for[row, sensor])
        return snapshots

    def keep_powered(self, snapshots: Mapping[int, Snapshot]) -> None:
        """After restoring these: the sensors that were on have stayed on."""
        for row, snapshot in snapshots.items():
            steps = [snapshot.on_for.get(name, 0) for name in self.model.sensor_index]
            self.tracker.state.on_for[row] = np.minimum(steps, self.rules.warmups + 1)
            self.tracker.state.silent[row] = snapshot.silent

    def restored(self, snapshots: Mapping[int, Snapshot], step: int, time: float | None) -> Callable[[], None]:
        """Raises InputError if a snapshot is of another model. Nothing changes until the result is called."""
        for snapshot in snapshots.values():
            snapshot.check()
        beliefs = {row: self.filter.load(snapshot.belief) for row, snapshot in snapshots.items()}

        def apply() -> None:
            self.reset()
            tracker = self.tracker
            tracker.step, self.time = step, time
            tracker.emptied_at = min(max((each.emptied_at for each in snapshots.values()), default=step), step)
            if patrol := self.rules.patrol:
                tracker.alarms.load({row: snapshot.alarms for row, snapshot in snapshots.items()}, step, patrol)
            for row, snapshot in snapshots.items():
                tracker.beliefs[row : row + 1] = beliefs[row]
                tracker.state.balance[row], tracker.state.silent[row] = snapshot.balance, snapshot.silent
                if snapshot.health:
                    self.ward.records[row] = [
                        snapshot.health.get(name, SensorHealth()).copy() for name in self.model.sensor_index
                    ]
            tracker.state = self._before = self.rules.idle(tracker.state, 0)
            self.ward.review(set(self.ward.records), self.rules.patrol)

        return apply
