"""Large models: the exact step by size, and the particle filter's accuracy and speed.

A step is `choose`, `observe`, and the posterior's entropy, marginals and most probable state, under
the greedy policy. Times are CPU time on one thread.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import multiprocessing
import re
import statistics
import time
from pathlib import Path

import numpy as np

from edgesched import Bundle, Scheduler
from edgesched.bundle import Blueprint
from edgesched.model.objectives import Objective
from edgesched.policies import Greedy, Timer
from edgesched.policies.rules import Rules
from edgesched_cli.printing import print_table
from edgesched_export import make_bundle
from edgesched_models import compile_model, make_choices, parse_model
from edgesched_sim.world import ModelWorld
from large_families import FAMILIES, attack_graph, boolean_network


def greedy_bundle(text, method="auto"):
    model, objective = parse_model(text), Objective("marginal")
    return make_bundle(
        Blueprint(model, compile_model(model, method), make_choices(model), objective, Greedy(objective))
    )


def step_milliseconds(bundle, steps, controls_known=True):
    scheduler, world, times = Scheduler(bundle), ModelWorld(bundle.model, 0), []
    for _ in range(steps):
        control = world.control if controls_known else None
        world.advance()
        readings = {name: world.read(name) for name in bundle.model.sensor_index}
        start = time.process_time()
        posterior = scheduler.observe({name: readings[name] for name in scheduler.choose(control)})
        _ = posterior.entropy, posterior.marginals, posterior.map_state
        times.append(time.process_time() - start)
    return 1e3 * statistics.median(times)


def peak_mebibytes(data):
    """Of a fresh process that loads this bundle and runs it."""
    bundle = Bundle.from_bytes(data)
    for known in (True, False):
        step_milliseconds(bundle, 3, known)
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def exact_steps(seeds):
    sizes = range(10, 21, 2)
    print(f"Exact step in ms by number of variables: median (worst) of {len(seeds)} random models")
    rows = [["model", *map(str, sizes), "peak MiB at 20"]]
    cases = [(name, make, True) for name, make in FAMILIES.items()]
    for name, make, known in [*cases, ("with repairs, unknown", FAMILIES["with repairs"], False)]:
        cells = []
        for size in sizes:
            bundles = [greedy_bundle(make(size, seed), "exact") for seed in seeds]
            times = [step_milliseconds(bundle, 7 if size > 16 else 30, known) for bundle in bundles]
            cells.append(f"{statistics.median(times):.3g} ({max(times):.3g})")
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            peaks = pool.map(peak_mebibytes, [bundle.contents.to_bytes() for bundle in bundles], chunksize=1)
        rows.append([name, *cells, f"{max(peaks):.0f}"])
    print_table(rows)


def accuracies(model, method, episodes, steps, seed):
    """[episode]: the share of variables whose most probable value is right, in points, under round robin."""
    from edgesched_train.simulation.episodes import Episodes

    belief_filter, rules = compile_model(model, method).build(model, seed), Rules(model, make_choices(model))
    policy, shares = Timer(tuple(range(len(model.sensors)))).build(belief_filter, rules), []
    batch = 1 if model.state_count > 1 << 14 else 4
    for first in range(0, episodes, batch):
        running, right = Episodes(belief_filter, rules, batch, (seed, first)), np.zeros(batch)
        for _ in range(steps):
            running.play_step(policy)
            right += (belief_filter.marginal_modes(running.beliefs)[0] == running.truth).mean(axis=1)
        shares += list(100 * right / steps)
    return np.array(shares)


def particle_accuracy(seeds, episodes):
    print("\nAccuracy per variable in points, on paired episodes of 100 steps: exact, and particles minus exact")
    rows = [["model", "variables", "episodes", "exact", "difference", "95% interval"]]
    slow = {"slow attack graph": lambda size, seed: attack_graph(size, seed, speed=0.1)}
    for name, make in (FAMILIES | slow).items():
        for size, count in ((10, 8 * episodes), (15, 2 * episodes), (20, max(1, episodes // 2))):
            models = {seed: parse_model(make(size, seed)) for seed in seeds}
            exact, particles = (
                np.concatenate([accuracies(model, method, count, 100, seed) for seed, model in models.items()])
                for method in ("exact", "particles")
            )
            gaps = particles - exact
            figures = (f"{exact.mean():.2f}", f"{gaps.mean():+.2f}", f"{1.96 * gaps.std() / len(gaps) ** 0.5:.2f}")
            rows.append([name, str(size), str(len(gaps)), *figures])
    print_table(rows)


def particle_steps(seeds):
    print("\nParticle step on Boolean networks, with the default number of particles")
    rows = [["genes", "median ms", "worst model"]]
    for size in (20, 60, 100, 200):
        times = [step_milliseconds(greedy_bundle(boolean_network(size, seed), "particles"), 100) for seed in seeds]
        rows.append([str(size), f"{statistics.median(times):.2f}", f"{max(times):.2f}"])
    print_table(rows)


def main(first_seed=1000, models=5, episodes=4):
    seeds = range(first_seed, first_seed + models)
    exact_steps(seeds)
    particle_accuracy(seeds, episodes)
    particle_steps(seeds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--first-seed", "--models", "--episodes"):
        parser.add_argument(option, type=int, default=argparse.SUPPRESS)
    main(**vars(parser.parse_args()))
