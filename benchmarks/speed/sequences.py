"""`filter_sequence` on one sequence and on many, beside the compiled forward pass inside hmmlearn, on dense models."""

import time

import numpy as np
from hmmlearn import _hmmc
from threadpoolctl import threadpool_limits

from edgesched import filter_sequence
from edgesched.model import Model, Variable
from edgesched.model.responses import Categorical
from edgesched.model.sensors import Sensor
from edgesched_cli.printing import print_table
from edgesched_models import compile_model

SIZES = [(4, 1000, 1000), (16, 1000, 200), (64, 1000, 100), (256, 200, 100), (256, 2000, 1), (64, 100_000, 1)]
SIZES += [(16, 100_000, 1), (4, 1_000_000, 1), (4, 10_000, 1)]
SYMBOLS, ROUNDS = 8, 3


def quickest(work):
    times = []
    for _ in range(ROUNDS):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def compare(states, steps, sequences, rng):
    transition = 0.9 * np.eye(states) + 0.1 * rng.dirichlet(np.ones(states), states)
    emission, initial = rng.dirichlet(np.ones(SYMBOLS), states), np.full(states, 1 / states)
    variable = Variable("state", tuple(range(states)), initial, (0,), transition)
    model = Model("dense", (variable,), (Sensor("symbol", (0,), Categorical(tuple(range(SYMBOLS)), emission)),))
    engine, symbols = compile_model(model), rng.integers(SYMBOLS, size=(steps, sequences))
    first = initial @ transition
    theirs, expected = quickest(lambda: [_hmmc.forward_scaling(first, transition, emission.T[s])[1] for s in symbols.T])
    ours, found = quickest(lambda: filter_sequence(model, engine, {"symbol": symbols})["state"])
    assert np.allclose(found.swapaxes(0, 1), expected, rtol=0, atol=1e-10)
    return [*map(str, (states, steps, sequences)), f"{1e3 * ours:.1f}", f"{1e3 * theirs:.1f}", f"{theirs / ours:.2g}"]


if __name__ == "__main__":
    with threadpool_limits(1):
        rows = [compare(*size, np.random.default_rng(0)) for size in SIZES]
    print_table([["states", "steps", "sequences", "edgesched ms", "hmmlearn ms", "ratio"], *rows])
