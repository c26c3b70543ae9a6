"""Tuning by drills how much of the budget goes to checking on alarms."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from edgesched.model.objectives import Objective
from edgesched.policies.patrol import MOST_CHECKS, Patrol
from edgesched.policies.rules import Choices, Rules
from edgesched_train.baselines import Baselines
from edgesched_train.progress import progress_bar
from edgesched_train.simulation.drills import Drill, DrillSize, Onsets
from edgesched_train.simulation.simulators import make_simulator
from edgesched_train.simulation.workload import simulating
from edgesched_train.spaces import Space, space_of

# The aim, as a share of round robin's delay: where it reads in every step, and where a budget leaves it mostly idle.
_BUSY_AIM, _IDLE_AIM = 0.9, 0.42
_GROWTH = 1.35
_LEAST_GAIN = 0.04  # of the delay, for which more checks are worth what they cost the rest
_CLEARLY = 0.8
_SPARSE, _NO_LATER, _LITTLE_LATER = 0.4, 1.12, 1.7
_POOLED_ONSETS = 30  # an alarm with few onsets is judged partly by the others'
_LEAST_SITE = 200  # assets in a drill
_WAITED_LAPS = 12  # a few stragglers would take most of the time, and only add noise
_PARTICLES = 1000


def tune_checks(space: Space, choices: Choices, objective: Objective, effort: float, progress: bool) -> Choices:
    """The least share, from round robin's own upward, at which every alarm's mean delay meets the aim.

    The seed plays no part, so that every policy trained for one problem, with one effort, has the same rules.
    """
    model, patrol = space.model, Rules(space.model, choices).patrol
    if patrol is None or all(model.alarms[each].within for each in np.flatnonzero(patrol.is_guarded)):
        return choices
    if choices.price and choices.budget is None:  # round robin ignores the price, so it is no measure
        return choices
    space = space_of(model, space.engine)
    baselines = Baselines(space, replace(choices, checks=patrol.least_checks), objective)
    space = space if space.is_listed else space.stand_in(baselines.tuning_objective, _PARTICLES)
    drilled = replace(choices, assets=max(choices.assets, _LEAST_SITE) if choices.assets > 1 else 1)
    drill = Drill(space, drilled, DrillSize(effort, _WAITED_LAPS, is_sample=True))
    if not drill.is_possible:
        return choices
    shares = _shares(patrol)
    with simulating(), progress_bar("tuning the alarms' checks", len(shares) + 2, progress) as bar:
        timer = baselines.make(["round_robin"])["round_robin"].spec
        plain = drill(make_simulator(space, timer, replace(drilled, guards=False)))
        greedy = baselines.rough_greedy(is_priced=choices.assets == 1 or choices.price > 0)
        bar.update()

        @cache
        def ratio_at(share: float) -> float:
            onsets = drill(make_simulator(space, greedy, replace(drilled, checks=share)))
            bar.update()
            return _worst_ratio(onsets, plain)

        if baselines.is_quiet:  # on real logs, checks that gain little only go round the sensors that wander
            return replace(choices, checks=shares[-1 if ratio_at(shares[-1]) < _CLEARLY * ratio_at(shares[0]) else 0])
        return replace(choices, checks=_least_share(patrol, shares, ratio_at))


def _least_share(patrol: Patrol, shares: list[float], ratio_at: Callable[[float], float]) -> float:
    """`ratio_at` gives a share's delay over round robin's."""
    aim, best, least = max(_IDLE_AIM, _BUSY_AIM * (patrol.busy_lap / patrol.lap) ** 0.5), shares[0], np.inf
    for share in shares:
        if least <= aim or (ratio := ratio_at(share)) > (1 - _LEAST_GAIN) * least:
            break
        best, least = share, ratio
    # Where the event is common the policy looks by itself. Checks then cost much, and may still miss the aim.
    sparse = ratio_at(_SPARSE * shares[0])
    if sparse <= _NO_LATER * least or (least > aim and sparse < min(1, _LITTLE_LATER * least)):
        return _SPARSE * shares[0]
    return best


def _shares(patrol: Patrol) -> list[float]:
    """Rising, and each with a shorter wait than the one before."""
    by_wait: dict[int, float] = {}
    for share in np.minimum(patrol.least_checks * _GROWTH ** np.arange(12), MOST_CHECKS).tolist():
        by_wait.setdefault(patrol.wait_at(share), share)
    return list(by_wait.values())


def _worst_ratio(own: Onsets, plain: Onsets) -> float:
    def means(onsets: Onsets) -> list[float]:
        pooled = _POOLED_ONSETS * onsets.delays.sum() / max(len(onsets.delays), 1)
        delays = (onsets.of(alarm).delays for alarm in np.unique(plain.alarms))
        return [(each.sum() + pooled) / (len(each) + _POOLED_ONSETS) for each in delays]

    return max((mine / (theirs + 1e-9) for mine, theirs in zip(means(own), means(plain), strict=True)), default=0.0)
