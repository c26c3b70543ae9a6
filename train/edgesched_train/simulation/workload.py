"""Sizing simulations by estimated work, so that the same seed gives the same result on any machine."""

import math
import os

import numpy as np

from edgesched.filters import ExactFilter, Filter, FilterSpec, Particles
from edgesched.filters.discrete.outcomes import most_outcomes
from edgesched.model import Model
from edgesched.model.objectives import Objective
from edgesched.policies.rules import Rules
from edgesched_train.simulation.goals import Goal

JOINT_STATES = 1 << 14
"""Training reaches objectives over the whole joint distribution up to this many states."""

_EXACT_IS_CHEAP_STATES = 1 << 11
_FEW_CELLS = 256
_THREADED_ENTRIES, _MOST_THREADS = 1024, 4
_BATCH_ENTRIES = 1 << 17  # of the largest array in a step; more would fall out of the cache


def needs_joint(model: Model, goal: Goal) -> bool:
    """Whether the goal is over more combinations of values than particles can measure."""
    if not isinstance(goal, Objective):
        return True
    blocks = goal.blocks(model)
    return any(len(b) > 1 and math.prod(len(model.variables[v].values) for v in b) > _FEW_CELLS for b in blocks)


def stand_in(model: Model, engine: FilterSpec, goal: Goal, particles: int) -> FilterSpec:
    """An engine to train or tune on: particles where they are far cheaper than `engine`, and enough."""
    if isinstance(engine, Particles):
        return Particles(min(particles, engine.count))
    if model.state_count > _EXACT_IS_CHEAP_STATES and len(model.variables) > 1 and not needs_joint(model, goal):
        return Particles(particles)
    return engine


def belief_entries(belief_filter: Filter) -> int:
    return belief_filter.width * (1 if isinstance(belief_filter, ExactFilter) else len(belief_filter.model.variables))


def _joint_readings(rules: Rules, model: Model) -> int:
    return len(rules.members) * most_outcomes(model, list(rules.choices.subsets))


def step_microseconds(belief_filter: Filter, rules: Rules) -> float:
    """Roughly, for one row of a batch, under a policy that looks one step ahead."""
    model = belief_filter.model
    dense = 3e-5 * model.variables[0].table.size if len(model.variables) == 1 else 0
    lookahead = 0.02 * _joint_readings(rules, model)
    return 1.5 + 0.05 * len(model.sensors) + 0.014 * belief_entries(belief_filter) + dense + lookahead


def batch_rows(belief_filter: Filter, rules: Rules) -> int:
    largest = max(belief_entries(belief_filter), _joint_readings(rules, belief_filter.model))
    return int(np.clip(_BATCH_ENTRIES // largest, 1, 2048))


def useful_threads(belief_filter: Filter, goal: Goal) -> int:
    """Small beliefs spend their time in Python, where threads only queue. A user's function may not be safe in them."""
    helps = belief_entries(belief_filter) >= _THREADED_ENTRIES and isinstance(goal, Objective)
    return min(os.cpu_count() or 1, _MOST_THREADS) if helps else 1


def affordable_episodes(belief_filter: Filter, rules: Rules, steps: int, seconds: float, fewest: int, most: int) -> int:
    return int(np.clip(1e6 * seconds / (steps * step_microseconds(belief_filter, rules)), fewest, most))
