"""One step of a site of small assets beside as many `Scheduler`s, by CPU time, at one poll for 12 assets."""

import resource
import time

import numpy as np

from edgesched import Bundle, Scheduler, Site
from edgesched_sim.world import ModelWorld

STEPS, ROUNDS, SHARE = 20, 5, 1 / 12


def readings_of(model):
    """97 readings of each sensor in the initial state."""
    worlds = [ModelWorld(model, seed) for seed in range(97)]
    return {name: [world.read(name) for world in worlds] for name in model.sensor_index}


def site_seconds(bundle, count, readings):
    site = Site.load(bundle, [f"a{each}" for each in range(count)], budget=count * SHARE)

    def step():
        wanted = site.choose()
        at = site.step
        site.observe({a: {s: readings[s][(at + n) % 97] for s in own} for n, (a, own) in enumerate(wanted.items())})

    return best_of(step)


def schedulers_seconds(bundle, count, readings):
    schedulers = [Scheduler(bundle) for _ in range(count)]
    for each in schedulers:
        each.budget = SHARE

    def step():
        for n, each in enumerate(schedulers):
            each.observe({s: readings[s][(each.step + n) % 97] for s in each.choose()})

    return best_of(step)


def best_of(step):
    for _ in range(10 * STEPS):  # until the balance has settled
        step()
    rounds = []
    for _ in range(ROUNDS):
        start = time.process_time()
        for _ in range(STEPS):
            step()
        rounds.append((time.process_time() - start) / STEPS)
    return np.min(rounds)


def main():
    bundle = Bundle.load("pump")
    readings = readings_of(bundle.model)
    seconds = {count: site_seconds(bundle, count, readings) for count in (100, 1000, 10_000)}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    alone = 10 * schedulers_seconds(bundle, 100, readings)  # each is a separate object, so a hundred stand for all
    print("site step: " + ", ".join(f"{count:,} assets {each * 1e3:.2f} ms" for count, each in seconds.items()))
    print(f"1,000 schedulers {alone * 1e3:.0f} ms, ratio {alone / seconds[1000]:.0f}; peak {peak:.0f} MiB")


if __name__ == "__main__":
    main()
