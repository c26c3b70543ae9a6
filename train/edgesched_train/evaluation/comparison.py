"""Playing policies on the same simulated episodes, in memory that does not grow with their number."""

import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from operator import methodcaller

import numpy as np
from threadpoolctl import threadpool_limits

from edgesched.arrays import Bools, Floats
from edgesched.filters import Filter, FilterSpec
from edgesched.model import Model
from edgesched.model.objectives import Objective
from edgesched.policies import Policy
from edgesched.policies.rules import Rules
from edgesched_train.baselines import Baseline
from edgesched_train.evaluation.intervals import Estimate
from edgesched_train.progress import progress_bar
from edgesched_train.simulation.episodes import Episodes
from edgesched_train.simulation.goals import Goal, make_score
from edgesched_train.simulation.workload import batch_rows, useful_threads

FIGURES = ("entropy", "map_probability", "hit_rate", "accuracy", "cost", "objective", "reward")
TIMELINE_STEPS = 200
_STREAM = 2  # keeps these episodes apart from those of training and tuning


@dataclass(frozen=True, eq=False)
class Result:
    figures: dict[str, Estimate]  # means over the scored steps
    differences: dict[str, Estimate]  # the first policy's figures minus this one's, episode by episode
    over_time: dict[str, Floats]  # [step] means over the episodes
    powered: Bools  # [step, sensor] at the start of the first episode


class _RunningMean:
    """The running mean and spread of [figure, episode] samples."""

    def __init__(self) -> None:
        self._count = 0
        self._origin = self._sums = self._squares = np.zeros(len(FIGURES))

    def add(self, samples: Floats) -> None:
        if not self._count:
            self._origin = samples[:, 0]  # sums about a typical value do not cancel
        centred = samples - self._origin[:, None]
        self._count += samples.shape[1]
        self._sums, self._squares = self._sums + centred.sum(axis=1), self._squares + (centred**2).sum(axis=1)

    def estimates(self) -> dict[str, Estimate]:
        count = self._count
        spread = np.maximum(self._squares - self._sums**2 / count, 0) / max(count - 1, 1)
        pairs = zip(self._origin + self._sums / count, _student_t(count - 1) * np.sqrt(spread / count), strict=True)
        return {name: Estimate(float(mean), float(half)) for name, (mean, half) in zip(FIGURES, pairs, strict=True)}


def _student_t(freedom: int) -> float:
    """The 97.5% point of Student's t, to within 0.2%."""
    if freedom <= 3:
        return (math.nan, 12.706, 4.303, 3.182)[freedom]
    return 1.95996 + 2.37227 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3 + 1.5895 / freedom**4


class _Player:
    """One policy, and what it has scored so far."""

    def __init__(self, belief_filter: Filter, entry: Baseline, goal: Goal, price: float, steps: int) -> None:
        self._filter, self._rules = belief_filter, Rules(belief_filter.model, entry.choices)
        self._policy: Policy = entry.spec.build(belief_filter, self._rules)
        self._score, self._price = make_score(goal, belief_filter), price
        self._focus = list(goal.focus) if isinstance(goal, Objective) and goal.focus else slice(None)
        self._same_as = goal.kind if goal in (Objective("entropy"), Objective("map")) else None
        self.own, self.behind_first = _RunningMean(), _RunningMean()
        self.sums_over_time = np.zeros((steps, len(FIGURES)))
        self.powered: list[Bools] = []

    def play(self, count: int, seed: tuple[int, ...], score_from: int) -> Floats:
        """[figure, episode] means over the scored steps. Cost is over all steps, as the budget is."""
        episodes = Episodes(self._filter, self._rules, count, seed)
        totals, steps = np.zeros((len(FIGURES), count)), len(self.sums_over_time)
        spent = np.zeros(count)
        for step in range(steps):
            subsets, costs = episodes.play_step(self._policy)
            figures = self._measure(episodes, costs)
            self.sums_over_time[step] += figures.sum(axis=1)
            spent += costs
            if step + 1 >= score_from:
                totals += figures
            if len(self.powered) < min(steps, TIMELINE_STEPS):
                self.powered.append(self._rules.members[subsets[0]])
        totals /= steps - score_from + 1
        totals[FIGURES.index("cost")] = spent / steps
        return totals

    def _measure(self, episodes: Episodes, costs: Floats) -> Floats:
        beliefs, truth = episodes.beliefs, self._filter.model.visible(episodes.truth)
        entropy, (mode, top) = self._filter.entropy(beliefs), self._filter.mode(beliefs)
        right = self._filter.marginal_modes(beliefs)[0] == truth
        objective = self._score(beliefs) if self._same_as is None else top if self._same_as == "map" else -entropy
        hits, accuracy = (mode == truth).all(axis=1), right[:, self._focus].mean(axis=1)
        return np.array([entropy, top, hits, accuracy, costs, objective, objective - self._price * costs])


def compare(
    model: Model,
    engine: FilterSpec,
    policies: Mapping[str, Baseline],
    goal: Goal,
    *,
    episodes: int,
    steps: int,
    seed: int,
    progress: bool = False,
) -> dict[str, Result]:
    """Steps from the model's `score_from` on are scored; all of them, if there are fewer."""
    price = max(entry.choices.price for entry in policies.values())
    filters = {name: engine.build(model, seed) for name in policies}  # particles have a generator each
    players = {name: _Player(filters[name], entry, goal, price, steps) for name, entry in policies.items()}
    belief_filter = next(iter(filters.values()))
    at_once = batch_rows(belief_filter, Rules(model, next(iter(policies.values())).choices))
    with (
        threadpool_limits(1),
        ThreadPoolExecutor(useful_threads(belief_filter, goal)) as pool,
        progress_bar("simulating", episodes * len(players), progress) as bar,
    ):
        for batch, start in enumerate(range(0, episodes, at_once)):
            count, first = min(at_once, episodes - start), None
            play = methodcaller("play", count, (seed, _STREAM, batch), scored_from(model, steps))
            for player, samples in zip(players.values(), pool.map(play, players.values()), strict=True):
                first = samples if first is None else first
                player.own.add(samples)
                player.behind_first.add(first - samples)
                bar.update(count)
    return {
        name: Result(
            figures=player.own.estimates(),
            differences=player.behind_first.estimates(),
            over_time=dict(zip(FIGURES, player.sums_over_time.T / episodes, strict=True)),
            powered=np.array(player.powered),
        )
        for name, player in players.items()
    }


def scored_from(model: Model, steps: int) -> int:
    return model.score_from if model.score_from <= steps else 1
