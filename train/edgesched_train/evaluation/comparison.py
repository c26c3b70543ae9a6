"""Playing policies on the same simulated episodes, in memory that does not grow with their number."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from operator import methodcaller

import numpy as np

from edgesched.arrays import Bools, Floats
from edgesched.model import Model
from edgesched.model.objectives import Objective
from edgesched.policies.rules import Rules
from edgesched_train.baselines import Baseline
from edgesched_train.evaluation.alarm_figures import alarm_figures
from edgesched_train.evaluation.intervals import Measurement, RunningMeans
from edgesched_train.progress import progress_bar
from edgesched_train.simulation.conditions import conditions_of
from edgesched_train.simulation.drills import FULL_DRILL, NO_ONSETS, Drill, DrillSize
from edgesched_train.simulation.episodes import Episodes, Seed
from edgesched_train.simulation.goals import Goal
from edgesched_train.simulation.simulators import PolicySimulator, make_simulator, site_rows
from edgesched_train.simulation.trials import DEEPEST_BANK
from edgesched_train.simulation.workload import batch_rows, simulating, useful_threads
from edgesched_train.spaces import Space

TIMELINE_STEPS = 200
_STREAM = 2  # keeps these episodes apart from those of training and tuning
_FEWEST_EVENTFUL = 3  # episodes
_NORMAL = "normal time of "


@dataclass(frozen=True, eq=False)
class Result:
    figures: dict[str, Measurement]  # means over the scored steps
    differences: dict[str, Measurement]  # the first policy's figures minus this one's, episode by episode
    over_time: dict[str, Floats]  # [step] means over the episodes
    powered: Bools  # [step, sensor] at the start of the first episode
    unscored: str | None = None  # why the episodes give no score


class _Contestant:
    """One policy, and what it has scored so far."""

    def __init__(self, space: Space, entry: Baseline, goal: Goal, price: float, steps: int) -> None:
        # The episode would otherwise be spent in filling a deep bank, which a gateway does only once.
        choices = replace(entry.choices, bank=min(entry.choices.bank, max(DEEPEST_BANK, steps / 5)))
        self.simulator, self._price, self._steps = (
            make_simulator(space, entry.spec, choices, entry.budget),
            price,
            steps,
        )
        self._gauge, model = space.gauge(self.simulator.filter, goal), space.model
        self._conditions = conditions_of(model) if model.alarms else None
        keys = [f"false_alarm_time:{each.name}" for each in model.alarms] + ["false_alarm_time"] * (
            len(model.alarms) > 1
        )
        self._alarm_keys = keys + [_NORMAL + key for key in keys]
        self._focus = (
            list(goal.focus) if isinstance(goal, Objective) and goal.focus and model.variables else slice(None)
        )
        self.own, self.behind_first = RunningMeans(), RunningMeans()
        self.names: list[str] = []
        self.sums_over_time = np.zeros((steps, 1))
        self.powered: list[Bools] = []
        self.eventful = 0  # episodes in which the scored truth changed, or was not that of the first

    def play(self, count: int, seed: Seed, score_from: int, advance: Callable[[int], object]) -> Floats:
        """[figure, episode] means over the scored steps. Cost is over all steps, as the budget is."""
        episodes, over_time = self.simulator.begin(count, seed), []
        totals, spent = np.zeros((1, count)), np.zeros(count)
        usual, is_eventful = episodes.truth[0, self._focus], np.zeros(count, bool)
        for step in range(1, self._steps + 1):
            subsets, costs = self.simulator.play(episodes)
            truth = episodes.truth
            named = self._measure(episodes, truth, costs)
            figures = np.vstack([*named.values(), *self._false_and_normal(episodes, truth)])
            over_time.append(figures.sum(axis=1))
            spent += costs
            advance(count)
            if step >= score_from:
                totals = totals + figures
            if len(self.powered) < min(self._steps, TIMELINE_STEPS):
                self.powered.append(self.simulator.rules.powered[subsets[0]])
            if self.eventful + is_eventful.sum() < _FEWEST_EVENTFUL:
                is_eventful |= (truth[:, self._focus] != usual).any(axis=1)
        self.names, self.sums_over_time = [*named, *self._alarm_keys], self.sums_over_time + over_time
        self.eventful += int(is_eventful.sum())
        totals /= self._steps - score_from + 1
        totals[self.names.index("cost")] = spent / self._steps
        return totals

    def _measure(self, episodes: Episodes, truth: Floats, costs: Floats) -> dict[str, Floats]:
        named = self._gauge(episodes.beliefs, truth)
        return named | {"cost": costs, "reward": named["objective"] - self._price * costs}

    def _false_and_normal(self, episodes: Episodes, truth: Floats) -> list[Floats]:
        """Blocks of [figure, episode], in the order of the alarms' keys."""
        if self._conditions is None:
            return []
        is_normal = ~self._conditions.all_hold(truth).T
        both = [is_normal & episodes.alarms.raised.T, is_normal]
        return both if len(is_normal) == 1 else [block for each in both for block in (each, each.mean(axis=0))]


def compare(
    space: Space,
    policies: Mapping[str, Baseline],
    goal: Goal,
    *,
    episodes: int,
    steps: int,
    drills: DrillSize | None = FULL_DRILL,
    progress: bool = False,
) -> dict[str, Result]:
    """Steps from the model's `score_from` on are scored; all of them, if there are fewer.

    In a site each asset's history is an episode, and `episodes` is a whole number of sites.
    """
    price, choices = max(entry.choices.price for entry in policies.values()), next(iter(policies.values())).choices
    twins = {name: next(first for first in policies if policies[first] == entry) for name, entry in policies.items()}
    contestants = {
        name: _Contestant(space, policies[name], goal, price, steps) for name in twins if twins[name] == name
    }
    at_once = site_rows(choices) or batch_rows(space, Rules(space.model, choices))
    with (
        simulating(),
        ThreadPoolExecutor(useful_threads(space, goal)) as pool,
        progress_bar("simulating", episodes * steps * len(contestants), progress) as bar,
    ):
        for batch, start in enumerate(range(0, episodes, at_once)):
            count, first = min(at_once, episodes - start), None
            seed = (space.seed, _STREAM, batch)
            play = methodcaller("play", count, seed, scored_from(space.model, steps), bar.update)
            for each, samples in zip(contestants.values(), pool.map(play, contestants.values()), strict=True):
                first = samples if first is None else first
                each.own.add(samples)
                each.behind_first.add(first - samples)
    results = {name: _result(space, each, episodes, steps) for name, each in contestants.items()}
    if space.model.alarms and drills:
        drill = Drill(space, choices, drills)
        with simulating(), progress_bar("drilling alarms", len(contestants), progress) as bar:
            for name, each in contestants.items():
                results[name].figures.update(_drilled(space.model, drill, each.simulator))
                bar.update()
    return {name: results[twin] for name, twin in twins.items()}


def _drilled(model: Model, drill: Drill, simulator: PolicySimulator) -> dict[str, Measurement]:
    if simulator.rules.powered.any():
        return alarm_figures(model, drill(simulator))
    return {
        key: Measurement(1.0, 0.0) if "missed" in key else each for key, each in alarm_figures(model, NO_ONSETS).items()
    }


def _result(space: Space, contestant: _Contestant, episodes: int, steps: int) -> Result:
    names = contestant.names
    own, behind = (
        dict(zip(names, each.estimates(), strict=True)) for each in (contestant.own, contestant.behind_first)
    )
    for key in [name.removeprefix(_NORMAL) for name in names if name.startswith(_NORMAL)]:
        share = own.pop(_NORMAL + key).mean or math.nan
        del behind[_NORMAL + key]
        for figures in (own, behind):
            figures[key] = Measurement(figures[key].mean / share, figures[key].ci95 / share)
    derived = space.derived({name: each.mean for name, each in own.items()}, steps)
    own |= {name: Measurement(each) for name, each in derived.items()}
    over_time = dict(zip(names, contestant.sums_over_time.T / episodes, strict=True))
    result = Result(own, behind, over_time, np.array(contestant.powered))
    if len(space.model.schedule.passive) == len(space.model.sensors):
        return _unscored(result, "every sensor is passive, and a simulation cannot know when they report.")
    if contestant.eventful < min(_FEWEST_EVENTFUL, episodes):
        return _unscored(result, f"next to nothing happens in {episodes:,} episodes of {steps:,} steps.")
    return result


def _unscored(result: Result, why: str) -> Result:
    def blank(figures: dict[str, Measurement]) -> dict[str, Measurement]:
        kept = ("cost", "false_alarm_time")
        return {key: each if key.startswith(kept) else Measurement(math.nan) for key, each in figures.items()}

    return replace(result, figures=blank(result.figures), differences=blank(result.differences), unscored=why)


def scored_from(model: Model, steps: int) -> int:
    return model.score_from if model.score_from <= steps else 1
