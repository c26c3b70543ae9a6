"""`fit --states` beside hmmlearn on a million rows: CPU time, and log-likelihood a row on held-out rows.

    python benchmarks/speed/states.py [ROWS]

Both start from a DataFrame, on one thread. hmmlearn runs its quicker (scaling) passes with its default stopping
rule, and scores both models. Our time includes checking the log, the sensors' limits and the model file's text.
"""

import sys
import time

import numpy as np
import pandas as pd
from hmmlearn.hmm import GaussianHMM
from threadpoolctl import threadpool_limits

from edgesched_models.fitting import fit

CASES = [(3, 2), (4, 4), (6, 3)]  # states, sensors
HELD_OUT = 100_000


def sample(states, sensors, rows, rng):
    stays = rng.geometric(0.02, rows // 20)
    path = np.repeat(rng.integers(1, states, len(stays)).cumsum() % states, stays)[:rows]
    mean, sd = rng.normal(0, 1.5, (states, sensors)), rng.uniform(0.7, 1.3, (states, sensors))
    moves = 0.98 * np.eye(states) + 0.02 / (states - 1) * (1 - np.eye(states))
    return rng.normal(mean[path], sd[path]), peer_of(np.full(states, 1 / states), moves, mean, sd)


def peer_of(initial, moves, mean, sd):
    peer = GaussianHMM(len(moves), implementation="scaling")
    peer.startprob_, peer.transmat_, peer.n_features = initial, moves, mean.shape[1]
    peer.means_, peer.covars_ = mean, sd**2
    return peer


def as_peer(model):
    (variable,) = model.variables
    mean, sd = np.transpose([(each.response.mean, each.response.sd) for each in model.sensors], (1, 2, 0))
    return peer_of(variable.initial, variable.table, mean, sd)


def main(rows=1_000_000):
    print("states sensors  edgesched s  hmmlearn s  ratio  edgesched nats  hmmlearn nats  true nats")
    for states, sensors in CASES:
        readings, true = sample(states, sensors, rows + HELD_OUT, np.random.default_rng(states))
        frame = pd.DataFrame(readings[:rows]).add_prefix("s")
        began = time.process_time()
        ours = fit(frame, states).model
        middle = time.process_time()
        theirs = GaussianHMM(states, implementation="scaling", random_state=0).fit(readings[:rows])
        own, peer = middle - began, time.process_time() - middle
        scores = [each.score(readings[rows:]) / HELD_OUT for each in (as_peer(ours), theirs, true)]
        print(
            f"{states:6} {sensors:7} {own:12.1f} {peer:11.1f} {peer / own:6.1f}", *(f"{each:13.5f}" for each in scores)
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*map(int, sys.argv[1:]))
