"""The policies that a trained one is compared with, each tuned on the model under the same choices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from edgesched.bundle import Blueprint
from edgesched.errors import InputError, unknown_name
from edgesched.model.objectives import Objective, ObjectiveKind
from edgesched.policies import Greedy, PolicySpec, Pricing, Timer
from edgesched.policies.rules import Choices, Rules
from edgesched_train.baselines.heuristics import Monitor, Random, is_network_of_nodes
from edgesched_train.baselines.prices import tune_greedy
from edgesched_train.baselines.timer_plans import TimerPlan, round_robin
from edgesched_train.baselines.timer_search import TimerSearch
from edgesched_train.progress import progress_bar
from edgesched_train.simulation.trials import Trials
from edgesched_train.simulation.workload import simulating
from edgesched_train.spaces import Space, space_of
from edgesched_train.spaces.variables import needs_joint

_TUNING_PARTICLES = 200
_MONITORS = ("mmse", "vulnerability", "tree")


@dataclass(frozen=True)
class Baseline:
    spec: PolicySpec
    choices: Choices
    budget: float | None = None  # to run it at, in place of the one that it was made for

    def at_budget(self, budget: float | None) -> "Baseline":
        return replace(self, budget=budget)


class Baselines:
    """Tunes each baseline when it is first asked for."""

    def __init__(self, space: Space, choices: Choices, objective: Objective, rota: TimerPlan | None = None) -> None:
        self._rota = rota
        self._space, self._choices, self._objective = space, replace(choices, guards=True), objective
        model, seed = space.model, space.seed
        self._rules = Rules(model, choices)
        self._makers: dict[str, Callable[[], PolicySpec]] = {
            "no_reads": lambda: Timer((0,)),
            "random": lambda: Random(seed),
            "round_robin": lambda: Timer(self._search.write(round_robin(self._rules))),
            "best_fixed": lambda: Timer(self._search.write(self._search.best_fixed)),
            "best_rota": lambda: Timer(self._search.write(self._search.best_rota)),
            "timer": lambda: Timer(self._search.write(self._search.timer)),
        }
        for kind in ("entropy", "map"):
            if kind in space.objectives:
                self._makers[f"greedy_{kind}"] = partial(self._one_step, kind)
        self._makers["greedy"] = lambda: self.greedy
        if is_network_of_nodes(model):
            self._makers["mmse"] = lambda: Monitor("mmse", seed)
            self._makers["vulnerability"] = lambda: Monitor("vulnerability", seed)
            self._makers["tree"] = lambda: Monitor("tree", seed)

    def under(self, choices: Choices) -> "Baselines":
        """For another budget. The search for a timer then starts from this one's best rota, which saves most of it."""
        if replace(choices, guards=True) == self._choices or not self._rules.reads.any():
            return self
        return Baselines(self._space, choices, self._objective, self._search.best_rota)

    @property
    def saves_energy(self) -> bool:
        return self._choices.budget is not None or self._choices.price > 0

    def names(self) -> list[str]:
        """Those worth showing: `timer` and `greedy` only where they can differ from the others."""
        if not self._rules.reads.any():  # every sensor is always read, or passive
            return ["no_reads"]
        left_out = set() if self.saves_energy else {"timer"}
        if not (self.saves_energy or self._rules.has_memory or f"greedy_{self._objective.kind}" not in self._makers):
            left_out.add("greedy")
        if not self._space.can_look_ahead(replace(self._objective, kind="marginal")):
            left_out.add("greedy_map")
        if self.saves_energy or self._rules.has_memory:  # they know nothing of cost or warm-up
            left_out.update(_MONITORS)
        return [name for name in self._makers if name not in left_out]

    def make(self, names: Sequence[str], progress: bool = False) -> dict[str, Baseline]:
        for name in names:
            if name not in self._makers:
                raise InputError(f"--policies: {unknown_name('policy', name, ['bundle', *self._makers])}")
        made = {}
        with simulating(), progress_bar("tuning baselines", len(names), progress) as bar:
            for name in names:
                spec = self._makers[name]() if self._rules.reads.any() else Timer((0,))
                made[name] = Baseline(spec, self._choices_for(name))
                bar.update()
        return made

    def _choices_for(self, name: str) -> Choices:
        """Round robin is the plain timer that people have, which knows nothing of alarms."""
        return Choices(((),)) if name == "no_reads" else replace(self._choices, guards=name != "round_robin")

    @cached_property
    def greedy(self) -> Greedy:
        """The best greedy policy for the objective, which commits to warm-ups and sets its own price.

        Looking one step ahead at the top probability often sees no gain anywhere, so entropy is tried too.
        """
        if self.is_quiet or not self._space.can_look_ahead(self.tuning_objective):
            return self.rough_greedy()
        tune = partial(tune_greedy, self._trials, is_rough=self._choices.assets > 1)  # a site sets its own price
        own = tune(Greedy(self.tuning_objective, commits=True))
        own = replace(own, objective=self._objective)
        if self._by_entropy == self._objective or self.tuning_objective != self._objective:
            return own
        specs = [own, tune(Greedy(self._by_entropy, commits=True))]
        policies = [spec.build(self._trials.filter, self._trials.rules) for spec in specs]
        return specs[max((0, 1), key=lambda index: self._trials(1, lambda _: policies[index]).item())]

    def rough_greedy(self, *, is_priced: bool = True) -> Greedy:
        """Quicker to find, and nearly as good. A site sets its own price of scarcity, and so needs none."""
        objective = self._by_entropy if self.tuning_objective == self._objective else Objective("entropy")
        # In a quiet model no episode could tune the price, and the gains are tiny until something happens.
        if self.is_quiet or not is_priced:
            return Greedy(objective, Pricing(self._choices.price), commits=True)
        return tune_greedy(self._trials, Greedy(objective, commits=True), is_rough=True)

    @cached_property
    def is_quiet(self) -> bool:
        return self._trials.space.is_quiet(self._objective, self._trials.steps)

    @property
    def _by_entropy(self) -> Objective:
        entropy = replace(self._objective, kind="entropy")
        if self._objective.kind not in ("map", "marginal"):
            return self._objective
        return Objective("entropy") if needs_joint(self._space.model, entropy) else entropy

    def _one_step(self, kind: ObjectiveKind) -> Greedy:
        """Equations 28 and 29. Particles know only each variable's most probable value."""
        objective, trials = replace(self._objective, kind=kind), self._trials
        if not self._space.affords(objective):
            objective = Objective("entropy") if kind == "entropy" else replace(objective, kind="marginal")
        elif not trials.space.affords(objective):
            trials = Trials(self._space, self._choices, self._objective)
        return tune_greedy(trials, Greedy(objective))

    @cached_property
    def tuning_objective(self) -> Objective:
        """Where the joint is out of reach, timers and prices are tuned for the marginals."""
        return self._objective if self._space.affords(self._objective) else replace(self._objective, kind="marginal")

    @cached_property
    def _trials(self) -> Trials:
        objective = self.tuning_objective
        return Trials(self._space.stand_in(objective, _TUNING_PARTICLES), self._choices, objective)

    @cached_property
    def _search(self) -> TimerSearch:
        return TimerSearch(self._trials, Greedy(self.tuning_objective, commits=True), self._rota)


def baselines_for(contents: Blueprint, seed: int = 0) -> Baselines:
    return Baselines(space_of(contents.model, contents.engine, seed), contents.choices, contents.objective)


def make_baselines(
    contents: Blueprint, seed: int = 0, names: Sequence[str] | None = None, progress: bool = False
) -> dict[str, Baseline]:
    """The named baselines for a bundle's model and choices, or all that are worth showing."""
    baselines = baselines_for(contents, seed)
    return baselines.make(baselines.names() if names is None else names, progress)
