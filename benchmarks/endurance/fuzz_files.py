"""Fuzz the bundle and model-file readers, under caps on memory and time.

Each input must give a clear error, or something that runs with finite beliefs. Bundles are damaged
both as bytes and inside a payload that is sealed again, so that its hash is valid.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import copy
import json
import math
import random
import resource
import signal
import time
import tomllib
import traceback
import zlib
from collections import Counter

import msgpack
import numpy as np

from edgesched import Bundle, InputError, Scheduler
from edgesched.bundle import Blueprint
from edgesched.bundle.format import FORMAT, FORMAT_VERSION
from edgesched.model.objectives import Objective
from edgesched.policies import Greedy, Timer
from edgesched.storage.envelope import seal, unseal
from edgesched.storage.files import BUILTIN_FOLDER
from edgesched_export import make_bundle
from edgesched_models import compile_model, make_choices, parse_model
from edgesched_models.model_file import writing
from edgesched_sim.world import ModelWorld

MOST_BYTES, MOST_SECONDS = 2 << 30, 5
NUMBERS = [0, 1, -1, 2, 3, 64, 4096, 10**6, 10**9, 2**63 - 1, 0.5, 1e-300, 1e14, 1e149, 1e308, math.inf, math.nan]
ODD_VALUES = [*NUMBERS, True, "", "x", "or", "1e999s", "a &", [], [[]], [0], [1.0], ["x"], {}, {"x": 1}]
EVERY_KEY = """
control_column = "mode"
[variables]
x = { rule = "!x | y & `z`", flip = 0.1, initial = [0.5, 0.5] }
y = { weights = { x = 1, y = -1 }, threshold = 0.5, flip = 0 }
z = { attack = "or", external = 0.1, exploits = { x = 0.5 }, paths = [{ needs = ["x", "y"], probability = 0.5 }] }
w = { values = ["x"], regimes = 2, parents = ["x"], transition = [[1, 0], [0.5, 0.5]], initial = "x" }
[sensors]
x = { watches = ["x"], mean = [0, 1], sd = 1, usual = [-9, 9], stuck = { steps = "5s", reads = 2 } }
z = { watches = ["z"], mean = [0, 1], sd = 1, valid = [-9, 9], misfit_slack = 0.1 }
y = { watches = ["w"], edges = [1], likelihood = [[1, 0], [0.1, 0.9]], stuck_at = [{ value = 1, steps = 2 }] }
[controls]
wait = { probability = 0.5 }
x = { set = { z = 0 }, success = 0.5, variables = { y = { parents = [], transition = [[1, 0]] } } }
[schedule]
subsets = [[], ["x"], ["x", "y"]]
always = ["z"]
[alarms]
x = { variable = "x", value = 1, within = "9s" }
"""


class TooSlow(BaseException):
    """Not an Exception, so that no reader can take it for bad input."""


def bundle_of(text, policy=None, method="auto"):
    model = parse_model(text)
    objective = Objective("error" if model.numbers else "marginal")
    engine = compile_model(model, method, None if model.numbers else 64)
    return make_bundle(Blueprint(model, engine, make_choices(model), objective, policy or Greedy(objective)))


def exercise(bundle):
    scheduler, world = Scheduler(bundle), ModelWorld(bundle.model, 0)
    for control in [None, None, *bundle.model.control_index]:
        scheduler.choose(control)
        world.advance()
        posterior = scheduler.observe({name: world.read(name) for name in bundle.model.sensor_index})
        json.dumps([posterior.entropy, posterior.marginal_lists, posterior.map_state], allow_nan=False)
        json.dumps([posterior.alarm_chances, [vars(each) for each in posterior.estimates.values()]], allow_nan=False)
    scheduler.skip(3)
    scheduler.lose_track()
    scheduler.restore(scheduler.snapshot())


def damage_bytes(data, rng):
    start = rng.randrange(len(data))
    piece = rng.choice([b"", rng.randbytes(rng.randint(1, 4)), data[rng.randrange(len(data)) :][:20]])
    return data[:start] + piece + data[start + rng.choice([0, 1, 1, 4, len(data)]) :]


def places(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


def damage_tree(tree, rng):
    """Remove a part, or replace it with an odd value or with another part."""
    found = list(places(tree))
    (parent, key), (other, other_key) = rng.choice(found), rng.choice(found)
    if rng.random() < 0.15:
        del parent[key]
    else:
        parent[key] = copy.deepcopy(rng.choice([rng.choice(NUMBERS), rng.choice(ODD_VALUES), other[other_key]]))
    return tree


def damaged_bundle(data, rng):
    payload, _ = unseal(FORMAT, FORMAT_VERSION, data)
    parts, way = msgpack.unpackb(payload), rng.random()
    if way < 0.05:
        return damage_bytes(data, rng)
    if way < 0.2:
        parts["data"] = damage_bytes(parts["data"], rng)
    elif way < 0.3:
        damage_tree(parts["arrays"], rng)
    elif way < 0.45:
        stored = rng.choice(parts["arrays"])
        array = np.frombuffer(zlib.decompress(stored[2]), stored[0]).copy()
        array[rng.randrange(len(array))] = rng.choice([0, 1, -1, 2, 10**9, 10**18])
        stored[2] = zlib.compress(array.tobytes(), 1)
    else:
        parts["data"] = msgpack.packb(damage_tree(msgpack.unpackb(parts["data"], strict_map_key=False), rng))
    return seal(FORMAT, FORMAT_VERSION, msgpack.packb(parts))


def damaged_model(text, rng):
    if rng.random() < 0.2:
        return damage_bytes(text.encode(), rng).decode(errors="replace")
    return writing.document(writing.entries(damage_tree(tomllib.loads(text), rng)))


def fuzz(name, seconds, seed, attempt):
    def too_slow(*_):
        raise TooSlow

    signal.signal(signal.SIGVTALRM, too_slow)
    outcomes, faults, end = Counter(), {}, time.process_time() + seconds
    while time.process_time() < end:
        case = f"{seed}.{outcomes.total()}"
        signal.setitimer(signal.ITIMER_VIRTUAL, MOST_SECONDS)
        try:
            attempt(random.Random(case))
            outcomes["ran"] += 1
        except (Exception, TooSlow) as error:
            clear = isinstance(error, InputError) and not isinstance(error.__cause__, MemoryError)
            outcomes["refused" if clear else "faults"] += 1
            if not clear:
                where = traceback.extract_tb(error.__traceback__)[-1]
                faults.setdefault(f"{where.filename}:{where.lineno}", f"case {case}: {error!r:.200}")
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    print(f"{name}: {outcomes.total():,} inputs, {outcomes['refused']:,} refused, {outcomes['faults']} faults")
    for where, fault in faults.items():
        print(f"  {where}, {fault}")


def main(seconds=20.0, seed=0):
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, resource.getrlimit(resource.RLIMIT_AS)[1]))
    texts = [EVERY_KEY, EVERY_KEY, *(path.read_text() for path in sorted(BUILTIN_FOLDER.glob("*.toml")))]
    made = [*map(bundle_of, texts[1:]), bundle_of(EVERY_KEY, Timer((1, 2, 0)), "particles"), Bundle.load("bag10")]
    bundles = [bundle.contents.to_bytes() for bundle in made]
    fuzz("model file", seconds, seed, lambda rng: exercise(bundle_of(damaged_model(rng.choice(texts), rng))))
    fuzz("bundle", seconds, seed, lambda rng: exercise(Bundle.from_bytes(damaged_bundle(rng.choice(bundles), rng))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20.0, help="of CPU time for each reader")
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
