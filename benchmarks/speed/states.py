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
    return rng.normal(rng.normal(0, 1.5, (states, sensors))[path], rng.uniform(0.7, 1.3, (states, sensors))[path])


def as_peer(model):
    (variable,) = model.variables
    peer = GaussianHMM(variable.size, implementation="scaling")
    peer.startprob_, peer.transmat_, peer.n_features = variable.initial, variable.table, len(model.sensors)
    peer.means_ = np.transpose([each.response.mean for each in model.sensors])
    peer.covars_ = np.transpose([each.response.sd**2 for each in model.sensors])
    return peer


def main(rows=1_000_000):
    print("states sensors  edgesched s  hmmlearn s  ratio  edgesched nats  hmmlearn nats")
    for states, sensors in CASES:
        readings = sample(states, sensors, rows + HELD_OUT, np.random.default_rng(states))
        frame = pd.DataFrame(readings[:rows]).add_prefix("s")
        began = time.process_time()
        ours = fit(frame, states).model
        middle = time.process_time()
        theirs = GaussianHMM(states, implementation="scaling", random_state=0).fit(readings[:rows])
        own, peer = middle - began, time.process_time() - middle
        scores = [each.score(readings[rows:]) / HELD_OUT for each in (as_peer(ours), theirs)]
        print(f"{states:6} {sensors:7} {own:12.1f} {peer:11.1f} {peer / own:6.1f} {scores[0]:15.5f} {scores[1]:14.5f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*map(int, sys.argv[1:]))
