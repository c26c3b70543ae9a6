"""Sizing simulations by estimated work, so that the same seed gives the same result on any machine."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from threadpoolctl import threadpool_limits

from edgesched.model.objectives import Objective
from edgesched.policies.rules import Rules
from edgesched_train.simulation.goals import Goal
from edgesched_train.spaces import Space

LONG_RUN_STEPS = 600
_READS_IN_AN_EPISODE = 10  # of the slowest kind
_THREADED_ENTRIES, _MOST_THREADS = 1024, 4
_BATCH_ENTRIES = 1 << 17  # of the largest array in a step; more would fall out of the cache
_KEPT_BYTES = 31 << 20


@contextmanager
def simulating() -> Iterator[None]:
    """One thread for each product, as they are small, and memory that is kept from one step to the next.

    glibc hands freed memory back to the system, which must then clear it for the next step's arrays. That can take
    more time than the arithmetic. Once it has freed a block of up to 32 MiB, it keeps twice as much.
    """
    np.empty(_KEPT_BYTES, np.uint8)
    with threadpool_limits(1):
        yield


def step_microseconds(space: Space, rules: Rules) -> float:
    """Roughly, for one row of a batch, under a policy that looks one step ahead."""
    moving = max(0.014 * space.entries, 0.008 * space.entries + 6e-5 * space.multiplications)
    return 1.5 + 0.05 * len(space.model.sensors) + moving + 0.02 * space.branches(rules)


def batch_rows(space: Space, rules: Rules) -> int:
    return int(np.clip(_BATCH_ENTRIES // max(space.entries, space.branches(rules)), 1, 2048))


def useful_threads(space: Space, goal: Goal) -> int:
    """Small beliefs spend their time in Python, where threads only queue. A user's function may not be safe in them."""
    helps = space.entries >= _THREADED_ENTRIES and isinstance(goal, Objective)
    return min(os.cpu_count() or 1, _MOST_THREADS) if helps else 1


def affordable_episodes(space: Space, rules: Rules, steps: int, seconds: float, fewest: int, most: int) -> int:
    return int(np.clip(1e6 * seconds / (steps * step_microseconds(space, rules)), fewest, most))


def steps_to_read(rules: Rules) -> int:
    """From the start of an episode, until the slowest sensor could have been paid for, warmed up and read."""
    alone = np.where(rules.members, rules.holding_costs[:, None], np.inf).min(axis=0)[rules.askable]
    saving = alone.max(initial=0) / rules.income if rules.income else 0
    return max(math.ceil(min(saving, 1e12) - 1e-9), int(rules.warmups[rules.powered.any(axis=0)].max(initial=0)) + 1)


def long_run(rules: Rules, most: int) -> int:
    """Steps enough for saving and warming up to pay."""
    saving = rules.patrol.reserve / rules.income if rules.patrol and rules.income else 0
    return max(LONG_RUN_STEPS, int(min(_READS_IN_AN_EPISODE * steps_to_read(rules) + 2 * saving, most)))
