"""One model of many independent pumps: the time to open its bundle and to step it, and how soon a clog is found.

    python benchmarks/speed/many_parts.py [COUNT ...]

Each pump has its own rates, two sensors and two alarms. One sensor is read in each step, under the greedy policy.
A step is `choose`, `observe`, and the posterior's entropy, marginals and most probable state. Times are CPU time.
Twelve pumps are also run on one grid of all their states.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import statistics
import sys
import time

import numpy as np

from edgesched import Bundle, Scheduler
from edgesched.bundle import Blueprint
from edgesched.model.objectives import Objective
from edgesched.policies import Greedy
from edgesched_cli.printing import print_table
from edgesched_export import make_bundle
from edgesched_models import compile_model, make_choices, parse_model
from edgesched_models.compiler import PLANNERS, assemble

PUMP = """
[variables.p{n}]
values = ["ok", "clogged", "dry"]
initial = "ok"
transition = [[{ok}, {rare}, {rare}], [0.002, 0.998, 0], [0.002, 0, 0.998]]
[sensors.flow{n}]
watches = ["p{n}"]
mean = [30, 22, 20]
sd = 2.5
[sensors.current{n}]
watches = ["p{n}"]
mean = [5, 6, 3.2]
sd = 0.6
[alarms]
p{n}_clogged = {{ variable = "p{n}", value = "clogged" }}
p{n}_dry = {{ variable = "p{n}", value = "dry" }}
"""


def pumps_text(count):
    rates = np.linspace(4e-8, 8e-8, count).tolist()
    texts = [PUMP.format(n=n, rare=rare, ok=1 - 2 * rare).split("[alarms]") for n, rare in enumerate(rates)]
    return "".join(own for own, _ in texts) + "[alarms]" + "".join(alarms for _, alarms in texts)


def clog(scheduler, seed, times):
    """The steps from a clog in a random pump until its alarm."""
    model, rng = scheduler.model, np.random.default_rng(seed)
    pump, onset = rng.integers(len(model.variables)), int(len(model.variables) * rng.uniform(1, 2))
    scheduler.reset()
    for step in range(100 * onset):
        start, readings = time.process_time(), {}
        for name in scheduler.choose():
            sensor = model.sensors[model.sensor_index[name]]
            state = int(sensor.watches == (pump,) and step >= onset)
            readings[name] = rng.normal(sensor.response.mean[state], sensor.response.sd[state])
        posterior = scheduler.observe(readings)
        _ = posterior.entropy, posterior.marginals, posterior.map_state
        times.append(time.process_time() - start)
        if f"p{pump}_clogged" in posterior.alarms:
            break
    return step - onset + 1


def measure(label, model, spec, trials):
    objective, times = Objective("marginal"), []
    data = make_bundle(Blueprint(model, spec, make_choices(model), objective, Greedy(objective))).contents.to_bytes()
    start = time.process_time()
    scheduler = Scheduler(Bundle.from_bytes(data))
    opening = time.process_time() - start
    delay = statistics.mean(clog(scheduler, seed, times) for seed in range(trials))
    return [label, f"{opening:.2f}", f"{1e3 * statistics.median(times):.2f}", f"{delay:.0f}", str(trials)]


def main(counts):
    rows, twelve = [["pumps", "open, s", "step, ms", "mean delay, steps", "clogs"]], parse_model(pumps_text(12))
    rows.append(measure("12, one grid", twelve, assemble(twelve, PLANNERS["contractions"](twelve)), 10))
    for model in map(parse_model, map(pumps_text, counts)):
        count = len(model.variables)
        rows.append(measure(str(count), model, compile_model(model), 10 if count < 100 else 3))
    print_table(rows)


if __name__ == "__main__":
    main([*map(int, sys.argv[1:])] or [12, 13, 60, 300])
