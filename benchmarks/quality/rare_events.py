"""How soon particles notice an attack of probability 1e-7 a step, beside the exact filter on the same readings.

    python benchmarks/quality/rare_events.py [TRIALS] [FIRST_SEED]

An attack may enter at any host of a chain, and spreads to the next with probability 0.05 a step. Each host has a
sensor that errs in 5% of readings. The attack is forced at one of the first 10 hosts after a quiet spell. The exact
filter follows only those 10, and gets the readings of those. A delay runs until that host's probability reaches 0.9.
"Busy" models also have a load for each host, which changes often, is tied to the chain, and has a sharp sensor.
"""

import sys

import numpy as np

from edgesched.model.sampling import Sampler
from edgesched_cli.printing import print_table
from edgesched_models import compile_model, parse_model
from edgesched_models.model_file import writing

SHORT, RAISED = 10, np.log(9)


def chain(count, busy=False):
    variables, sensors, alarms = {}, {}, {}
    for at in range(count):
        name = f"h{at}"
        variables[name] = {
            "initial": 0,
            "attack": "or",
            "external": 1e-7,
            "exploits": {f"h{at - 1}": 0.05} if at else {},
        }
        sensors[name] = {"watches": [name], "likelihood": [[0.95, 0.05], [0.05, 0.95]]}
        alarms[name] = {"variable": name, "value": 1}
    for at in range(count * busy):
        # A load is likelier to be high after the one before it was, or on a host that is taken.
        parents = [f"load{at}", f"load{(at - 1) % count}", f"h{at}"]
        high = np.array([0.03, 0.05, 0.1, 0.15, 0.9, 0.93, 0.97, 0.98])
        variables[f"load{at}"] = {"parents": parents, "transition": np.column_stack([1 - high, high])}
        sensors[f"load{at}"] = {"watches": [f"load{at}"], "mean": [0, 10], "sd": 1}
    tables = {"variables": variables, "sensors": sensors, "alarms": alarms}
    return parse_model(
        writing.document(*([writing.header(key), *writing.entries(each)] for key, each in tables.items()))
    )


def trial(filters, reads, seed):
    """Each filter's delay, and its steps with a false alarm. `reads` is readings a step, by round robin."""
    model, rng = filters[0].model, np.random.default_rng(seed)
    sampler, sensors, lap = Sampler(model), len(model.sensors), len(model.sensors) / reads
    state, beliefs = sampler.start((1,), rng), [each.start(1) for each in filters]
    onset, host = int(rng.uniform(1, 2) * max(lap, 30)), rng.integers(SHORT)
    delays, false, most = np.full(2, np.inf), np.zeros(2), int(40 * max(lap, 5))
    for step in range(onset + most):
        state = sampler.move(state, np.zeros(1, int), rng)
        state[0, host] |= step == onset
        asked = [each % sensors for each in range(int(step * reads), int((step + 1) * reads))]
        codes = {sensor: sampler.read(sensor, state, rng.random((1, 2))) for sensor in asked}
        for at, each in enumerate(filters):
            beliefs[at] = each.predict(beliefs[at], -1)
            heard = [sensor for sensor in asked if sensor < len(each.model.sensors)]
            for place, sensor in enumerate(heard):
                beliefs[at], _ = each.update(beliefs[at], sensor, codes[sensor], place > 0)
            if asked:
                raised = each.alarm_log_odds(beliefs[at])[0] >= RAISED
                false[at] += step < onset and raised.any()
                if raised[host] and step >= onset:
                    delays[at] = min(delays[at], step - onset + 1)
        if np.isfinite(delays).all():
            break
    return *np.minimum(delays, most), *false


def main(trials=10, first_seed=0):
    short = chain(SHORT)
    rows = [["hosts", "reads a step", "exact", "particles", "worst ratio", "false alarm steps (exact)"]]
    cases = [(40, False, 40), (40, False, 1), (40, False, 0.25), (40, True, 80), (40, True, 4), (200, False, 20)]
    for hosts, busy, reads in cases:
        model, seeds = chain(hosts, busy), range(first_seed, first_seed + trials)
        spec, exact = compile_model(model), compile_model(short).build(short)
        ours, theirs, false, also = np.array([trial([spec.build(model, s), exact], reads, s) for s in seeds]).T
        figures = f"{theirs.mean():.1f}", f"{ours.mean():.1f}", f"{(ours / theirs).max():.2f}"
        rows.append([f"{hosts}{', busy' * busy}", f"{reads:g}", *figures, f"{false.sum():.0f} ({also.sum():.0f})"])
    print("Mean delay in steps")
    print_table(rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
