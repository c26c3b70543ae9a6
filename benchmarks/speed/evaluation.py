"""`evaluate` of one policy for 1,000 episodes of 100 steps, beside the plain way, one episode at a time.

The plain way is timed on 20 episodes whose readings were drawn beforehand, and scaled to 1,000.
"""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from edgesched import Bundle
from edgesched_train import evaluate
from plain import PlainWay
from step import script, time_plain


def main():
    for name in ("bag10", "cellcycle10"):
        bundle = Bundle.load(name)
        plain, rows, rounds = PlainWay(bundle.model), script(bundle.model, 100), []
        for _ in range(3):
            start = time.perf_counter()
            evaluate(bundle, episodes=1000, steps=100, policies=[])
            ours = time.perf_counter() - start
            with threadpool_limits(1):
                rounds.append((ours, np.mean([time_plain(plain, rows) for _ in range(20)]) * 100_000))
        ours, theirs = np.median(rounds, axis=0)
        print(f"eval, {name}: edgesched {ours:.2f} s, plain {theirs:.1f} s, ratio {theirs / ours:.1f}")


if __name__ == "__main__":
    main()
