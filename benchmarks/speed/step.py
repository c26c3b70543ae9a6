"""One gateway step (choose, observe, entropy) beside the plain way, on one thread."""

import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

from edgesched import Bundle, Scheduler
from edgesched_sim.world import ModelWorld
from plain import PlainWay

STEPS, ROUNDS = 1000, 9


def script(model, steps):
    """Each step's control, and what every sensor would say."""
    world, rows = ModelWorld(model, seed=1), []
    for _ in range(steps):
        control = world.control
        world.advance()
        rows.append((control, {sensor.name: {sensor.name: world.read(sensor.name)} for sensor in model.sensors}))
    return rows


def time_edgesched(scheduler, rows):
    scheduler.reset()
    start = time.perf_counter()
    for control, readings in rows:
        _ = scheduler.observe(readings[scheduler.choose(control)[0]]).entropy
    return (time.perf_counter() - start) / len(rows)


def time_plain(plain, rows):
    plain.reset()
    start = time.perf_counter()
    for control, readings in rows:
        plain.observe(readings[plain.choose(control)[0]])
    return (time.perf_counter() - start) / len(rows)


def main(names=("bag10", "cellcycle10")):
    for name in names:
        bundle = Bundle.load(name)
        scheduler, plain, rows = Scheduler(bundle), PlainWay(bundle.model), script(bundle.model, STEPS)
        with threadpool_limits(1):
            rounds = [(time_edgesched(scheduler, rows), time_plain(plain, rows)) for _ in range(ROUNDS)]
        ours, theirs = np.median(rounds, axis=0) * 1e6
        print(f"step, {name}: edgesched {ours:.1f} us, plain {theirs:.1f} us, ratio {theirs / ours:.1f}")


if __name__ == "__main__":
    main(*([sys.argv[1:]] if sys.argv[1:] else []))
