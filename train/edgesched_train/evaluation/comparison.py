"""Playing policies on the same simulated episodes, in memory that does not grow with their number."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from operator import methodcaller

import numpy as np
from threadpoolctl import threadpool_limits

from edgesched.arrays import Bools, Floats
from edgesched.model import Model
from edgesched.policies.rules import Rules
from edgesched_train.baselines import Baseline
from edgesched_train.evaluation.intervals import Estimate, RunningMeans
from edgesched_train.progress import progress_bar
from edgesched_train.simulation.episodes import Seed
from edgesched_train.simulation.goals import Goal
from edgesched_train.simulation.players import make_player, site_rows
from edgesched_train.simulation.workload import batch_rows, useful_threads
from edgesched_train.spaces import Space

TIMELINE_STEPS = 200
_STREAM = 2  # keeps these episodes apart from those of training and tuning


@dataclass(frozen=True, eq=False)
class Result:
    figures: dict[str, Estimate]  # means over the scored steps
    differences: dict[str, Estimate]  # the first policy's figures minus this one's, episode by episode
    over_time: dict[str, Floats]  # [step] means over the episodes
    powered: Bools  # [step, sensor] at the start of the first episode


class _Contestant:
    """One policy, and what it has scored so far."""

    def __init__(self, space: Space, entry: Baseline, goal: Goal, price: float, steps: int) -> None:
        self._player, self._price, self._steps = make_player(space, entry.spec, entry.choices), price, steps
        self._gauge = space.gauge(self._player.filter, goal)
        self.own, self.behind_first = RunningMeans(), RunningMeans()
        self.names: list[str] = []
        self.sums_over_time = np.zeros((steps, 1))
        self.powered: list[Bools] = []

    def play(self, count: int, seed: Seed, score_from: int) -> Floats:
        """[figure, episode] means over the scored steps. Cost is over all steps, as the budget is."""
        episodes, over_time = self._player.begin(count, seed), []
        totals, spent = np.zeros((1, count)), np.zeros(count)
        for step in range(1, self._steps + 1):
            subsets, costs = self._player.play(episodes)
            named = self._gauge(episodes.beliefs, episodes.truth)
            named |= {"cost": costs, "reward": named["objective"] - self._price * costs}
            figures = np.array(list(named.values()))
            over_time.append(figures.sum(axis=1))
            spent += costs
            if step >= score_from:
                totals = totals + figures
            if len(self.powered) < min(self._steps, TIMELINE_STEPS):
                self.powered.append(self._player.rules.powered[subsets[0]])
        self.names, self.sums_over_time = list(named), self.sums_over_time + over_time
        totals /= self._steps - score_from + 1
        totals[self.names.index("cost")] = spent / self._steps
        return totals


def compare(
    space: Space, policies: Mapping[str, Baseline], goal: Goal, *, episodes: int, steps: int, progress: bool = False
) -> dict[str, Result]:
    """Steps from the model's `score_from` on are scored; all of them, if there are fewer.

    In a site each asset's history is an episode, and `episodes` is a whole number of sites.
    """
    price, choices = max(entry.choices.price for entry in policies.values()), next(iter(policies.values())).choices
    contestants = {name: _Contestant(space, entry, goal, price, steps) for name, entry in policies.items()}
    at_once = site_rows(choices) or batch_rows(space, Rules(space.model, choices))
    with (
        threadpool_limits(1),
        ThreadPoolExecutor(useful_threads(space, goal)) as pool,
        progress_bar("simulating", episodes * len(contestants), progress) as bar,
    ):
        for batch, start in enumerate(range(0, episodes, at_once)):
            count, first = min(at_once, episodes - start), None
            play = methodcaller("play", count, (space.seed, _STREAM, batch), scored_from(space.model, steps))
            for each, samples in zip(contestants.values(), pool.map(play, contestants.values()), strict=True):
                first = samples if first is None else first
                each.own.add(samples)
                each.behind_first.add(first - samples)
                bar.update(count)
    return {name: _result(space, each, episodes, steps) for name, each in contestants.items()}


def _result(space: Space, contestant: _Contestant, episodes: int, steps: int) -> Result:
    names = contestant.names
    figures = dict(zip(names, contestant.own.estimates(), strict=True))
    derived = space.derived({name: each.mean for name, each in figures.items()}, steps)
    return Result(
        figures=figures | {name: Estimate(each) for name, each in derived.items()},
        differences=dict(zip(names, contestant.behind_first.estimates(), strict=True)),
        over_time=dict(zip(names, contestant.sums_over_time.T / episodes, strict=True)),
        powered=np.array(contestant.powered),
    )


def scored_from(model: Model, steps: int) -> int:
    return model.score_from if model.score_from <= steps else 1
