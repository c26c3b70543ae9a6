"""The `Scheduler`: one asset, one step at a time. It is a batch of one."""

from collections.abc import Mapping
from datetime import datetime
from functools import cache
from pathlib import Path

from edgesched.bundle import Bundle
from edgesched.errors import InputError
from edgesched.model.budgets import parse_budget
from edgesched.policies import PolicySpec
from edgesched.policies.rules import Choices, Rules
from edgesched.posterior import Posterior
from edgesched.step.advice import Advice, rank_choices
from edgesched.step.assets import Assets
from edgesched.step.snapshots import Snapshot
from edgesched.step.state_files import load_state, save_state
from edgesched.watch.unknown_assets import warn_of_unknown


class Scheduler:
    """Call `choose`, power those sensors, and give what they say to `observe`."""

    def __init__(
        self,
        bundle: Bundle,
        *,
        asset: str = "",
        policy: PolicySpec | None = None,
        choices: Choices | None = None,
        seed: int = 0,
    ) -> None:
        """`asset` says which this is, if the model has levels for each.

        `policy` and `choices` stand in for the bundle's own. Only a particle filter uses the seed.
        """
        if not isinstance(bundle, Bundle):
            raise InputError(f"Scheduler takes a Bundle. For a file or a built-in, use Scheduler.load({bundle!r:.80}).")
        self.bundle, self.model = bundle, bundle.model
        self._assets = Assets(bundle.contents.with_policy(policy, choices), 1, seed)
        self._assets.names[0] = asset
        warn_of_unknown(self.model, [asset])
        self.filter = self._assets.filter
        self._names = names = list(self.model.sensor_index)
        self._names_of = cache(lambda sensors: [names[sensor] for sensor in sensors])

    @classmethod
    def load(cls, name: str | Path, *, asset: str = "", state: str | Path | None = None) -> "Scheduler":
        """From the bundle at this path, else the built-in of this name.

        It carries on from the file `state`, if `save` has written one, and predicts across the time since.
        Warm-ups go on if no step was missed.
        """
        scheduler = cls(Bundle.load(name), asset=asset)
        if saved := state and load_state(state):
            if "" not in saved.snapshots:
                raise InputError(f"{state}: was saved by a site. Open it with Site.load.")
            scheduler.restore(saved.snapshots[""])
            missed = saved.missed_steps(scheduler.model.step_seconds)
            scheduler._assets.keep_powered({0: saved.snapshots[""]} if missed == 0 else {})
            scheduler.lose_track() if missed is None else scheduler.skip(missed)
        return scheduler

    def save(self, state: str | Path) -> None:
        """Write the snapshot to a file, for `load`."""
        save_state(state, {"": self.snapshot()})

    def reset(self) -> None:
        """Back to step 0: the initial belief, an empty balance, no alarm, and every sensor off and trusted."""
        self._assets.reset()

    def choose(self, control: str | None = None, time: datetime | None = None) -> list[str]:
        """Advance one step under `control` (None is unknown), and name the sensors to power."""
        assets = self._assets
        powered = assets.commit(assets.prefer(assets.predict(self.model.find_control(control), time)))
        return list(self._names_of(powered.get(0, ())))

    def rank(self, control: str | None = None, time: datetime | None = None) -> list[Advice]:
        """The choices for the coming step, best first, with their worth. It does not advance time."""
        assets = self._assets
        situation = assets.foresee(self.model.find_control(control), time)
        demands = assets.demands(situation.step)
        return rank_choices(assets, assets.policy(situation)[0], assets.allowed(demands), demands)

    def observe(self, readings: Mapping[str, object]) -> Posterior:
        """Apply readings from any sensors. One that is left out, None or NaN is no evidence."""
        return Posterior(self._assets.observe(self._assets.sort(readings, 0, {})))

    def unanswered(self, *, sent: bool = True) -> Posterior:
        """End a step in which the link gave no reply, blaming no sensor.

        A request that was sent is charged. One that was not, as the port was closed, costs nothing.
        """
        self._assets.excuse(0, range(len(self._names)), sent=sent)
        return self.observe({})

    def power_lost(self, *, powered_again: bool = False) -> None:
        """The node was reset or its lease ran out, so warm-ups start again.

        With `powered_again`, that happened before this step's request, which the node then served.
        """
        self._assets.power_lost(0, range(len(self._names)), powered_again=powered_again)

    def skip(self, steps: int) -> None:
        """Predict across missed steps, with unknown controls and every sensor off."""
        self._assets.skip(steps)

    def age(self, steps: int) -> None:
        """Let the belief alone run on, as across a hole in a recorded log. No budget is earned, and no turn is lost."""
        self._assets.age(steps)

    def lose_track(self) -> None:
        """After a gap of unknown length: keep the belief, but less sure. Alarms hold, and are checked at once."""
        self._assets.tracker.lose_track()

    def snapshot(self) -> Snapshot:
        return self._assets.snapshots()[0]

    def restore(self, snapshot: Snapshot) -> None:
        """Carry on from a snapshot of this model, or of an edit of it, with every sensor off."""
        self._assets.restored({0: snapshot}, snapshot.step, snapshot.time)()

    @property
    def rules(self) -> Rules:
        return self._assets.rules

    @property
    def step(self) -> int:
        return self._assets.tracker.step

    @property
    def cost(self) -> float:
        """Of the current step."""
        cost: float = self._assets.costs.item()
        return cost

    @property
    def ready(self) -> list[str]:
        """Between `choose` and `observe`: the chosen sensors that are warm, and owe a reading."""
        return list(self._names_of(self._assets.awaited.get(0, ())))

    @property
    def balance(self) -> float:
        """The budget's banked balance; 0 if there is no budget."""
        return float(self._assets.tracker.state.balance[0])

    @property
    def budget(self) -> float | None:
        """The mean cost a step. A new one holds from the next step on."""
        return self.rules.choices.budget

    @budget.setter
    def budget(self, budget: float | str | None) -> None:
        self._assets.set_budget(None if budget is None else parse_budget(budget, self.model.step_seconds))
