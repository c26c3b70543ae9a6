"""`filter_sequence` beside hmmlearn's forward pass, on dense hidden Markov models."""

import time

import numpy as np
from hmmlearn import _hmmc
from hmmlearn.hmm import CategoricalHMM
from threadpoolctl import threadpool_limits

from edgesched.filters.sequence import filter_sequence
from edgesched.model import Model, Variable
from edgesched.model.sensors import Categorical, Sensor
from edgesched_models import compile_model

SIZES = [(2, 1000), (2, 1_000_000), (4, 10_000), (4, 1_000_000), (16, 10_000), (16, 200_000), (64, 50_000)]
SIZES += [(256, 10_000), (2000, 1000)]
SYMBOLS = 8


def quickest(work, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def compare(states, steps, rng):
    transition = 0.9 * np.eye(states) + 0.1 * rng.dirichlet(np.ones(states), states)
    emission, initial = rng.dirichlet(np.ones(SYMBOLS), states), np.full(states, 1 / states)
    variable = Variable("state", tuple(range(states)), initial, (0,), transition)
    model = Model("dense", (variable,), (Sensor("symbol", (0,), Categorical(tuple(range(SYMBOLS)), emission)),))
    engine = compile_model(model)
    peer = CategoricalHMM(states, n_features=SYMBOLS, implementation="scaling", random_state=0)
    peer.startprob_, peer.transmat_, peer.emissionprob_ = initial @ transition, transition, emission
    symbols = peer.sample(min(steps, 20_000))[0]
    symbols = np.resize(symbols, (steps, 1))

    def forward():  # hmmlearn's quickest route, without the checks of its public calls
        return _hmmc.forward_scaling(peer.startprob_, transition, peer._compute_likelihood(symbols))[1]

    repeats = 1 if states > 1000 else 5
    theirs, expected = quickest(forward, repeats)
    public, _ = quickest(lambda: peer.score(symbols), repeats)
    ours, found = quickest(lambda: filter_sequence(model, engine, {"symbol": symbols[:, 0]}), repeats)
    error = np.abs(found["state"] - expected).max()
    print(
        f"{states:6} {steps:9} {1e3 * ours:12.2f} {1e3 * theirs:10.2f} {theirs / ours:6.1f} "
        f"{1e3 * public:10.2f} {public / ours:6.1f} {error:10.1e}"
    )


def main():
    print("states     steps edgesched ms  kernel ms  ratio score() ms  ratio difference")
    with threadpool_limits(1):
        for states, steps in SIZES:
            compare(states, steps, np.random.default_rng(0))


if __name__ == "__main__":
    main()
