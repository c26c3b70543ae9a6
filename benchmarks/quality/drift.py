"""`check` and `fit --update` on random models whose sensors drift by 1 to 3 sd, with a quarter of the steps read.

    python benchmarks/quality/drift.py [MODELS] [FIRST_SEED]

The drift is there from the start, begins half way, or grows steadily. Each model is written with Gaussian sensors,
or with bins as `fit` writes them. Accuracy is on a fresh log, against the true model on the same readings.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm

from edgesched import InputError, filter_sequence
from edgesched.bundle import Blueprint
from edgesched.model.objectives import Objective
from edgesched.policies import Greedy
from edgesched_export import make_bundle
from edgesched_models import compile_model, make_choices, parse_model
from edgesched_models.checking import check
from edgesched_models.fitting import fit

STEPS = 20_000
SHAPES = {
    "from the start": np.ones(STEPS),
    "half way": np.arange(STEPS) >= STEPS // 2,
    "steady": np.linspace(0, 1, STEPS),
}


class Machine:
    def __init__(self, rng):
        self.rng, states, sensors = rng, rng.integers(2, 5), rng.integers(2, 5)
        leave = rng.uniform(0.003, 0.02, (states, 1))
        others = rng.dirichlet(np.ones(states), states) * (1 - np.eye(states)) + 0.05 * (1 - np.eye(states))
        self.moves = (1 - leave) * np.eye(states) + leave * others / others.sum(axis=1, keepdims=True)
        self.unit = 10 ** rng.uniform(-1, 1, (sensors, 1))
        self.mean = self.unit * (20 + rng.normal(0, 2, (sensors, states)))
        self.sd = self.unit * rng.uniform(0.8, 1.2, (sensors, states))
        drifts = rng.random(sensors) < 0.6
        drifts[rng.integers(sensors)] = True
        self.drift = self.unit[:, 0] * drifts * rng.uniform(1, 3, sensors) * rng.choice([-1, 1], sensors)

    def text(self, binned, drift=0):
        lines = ['step = "60s"', "[variables.state]", f"values = {list(range(len(self.moves)))}"]
        lines.append(f"transition = {self.moves.tolist()}")
        for at, (mean, sd) in enumerate(zip((self.mean.T + drift).T, self.sd, strict=True)):
            lines += [f"[sensors.s{at}]", 'watches = ["state"]']
            if binned:
                draws = mean[:, None] + sd[:, None] * norm.ppf(np.linspace(0.005, 0.995, 100))
                edges = np.quantile(draws, np.arange(1, 8) / 8)
                table = np.diff(norm.cdf(edges, mean[:, None], sd[:, None]), prepend=0, append=1)
                lines += [f"edges = {edges.tolist()}", f"likelihood = {(0.98 * table + 0.0025).tolist()}"]
            else:
                lines += [f"mean = {mean.tolist()}", f"sd = {sd.tolist()}"]
        return "\n".join([*lines, "[alarms.fault]", 'variable = "state"', f"value = {len(self.moves) - 1}", ""])

    def log(self, shape):
        """One sensor is read in a quarter of the steps."""
        rng, states, running = self.rng, [0], self.moves.cumsum(axis=1)
        for draw in rng.random(STEPS - 1):
            states.append(min(int(running[states[-1]].searchsorted(draw)), len(running) - 1))
        readings = rng.normal(self.mean[:, states], self.sd[:, states]) + self.drift[:, None] * shape
        readings[rng.integers(0, 4 * len(readings), STEPS) != np.arange(len(readings))[:, None]] = np.nan
        frame = pd.DataFrame({f"s{at}": each for at, each in enumerate(readings)})
        return frame.assign(time=pd.date_range("2024-01-01", periods=STEPS, freq="60s")), np.array(states)


def accuracy(model, frame, states):
    return 100 * (filter_sequence(model, compile_model(model), frame)["state"].argmax(axis=1) == states).mean()


def trial(seed, folder):
    machine, shape, binned = Machine(np.random.default_rng(seed)), list(SHAPES)[seed % 3], seed % 2 == 1
    path = folder / "model.toml"
    path.write_text(machine.text(binned))
    old, objective = parse_model(path.read_text()), Objective("entropy")
    bundle = make_bundle(Blueprint(old, compile_model(old), make_choices(old, None, 0), objective, Greedy(objective)))
    drifted, fresh = machine.log(SHAPES[shape])[0], machine.log(1)
    named = set(check(bundle, drifted, hold="none").misfits)
    try:
        new = fit(drifted, update=path, output=folder / "new.toml", hold="none").model
    except InputError as error:
        print(seed, error, file=sys.stderr)
        new = old
    return {
        "seed": seed,
        "drift": shape,
        "sensors": "bins" if binned else "Gaussian",
        "quiet": check(bundle, machine.log(0)[0], hold="none").fits,
        "noticed": bool(named),
        "blamed rightly": bool(named) and named <= {f"s{at}" for at in np.flatnonzero(machine.drift)},
        "refused": new is old,
        "old": accuracy(old, *fresh),
        "updated": accuracy(new, *fresh),
        "true": accuracy(parse_model(machine.text(binned, machine.drift)), *fresh),
    }


def main(count=36, first=0):
    with tempfile.TemporaryDirectory() as folder:
        table = pd.DataFrame([trial(seed, Path(folder)) for seed in range(first, first + count)]).set_index("seed")
    table["behind"] = table["true"] - table["updated"]
    print(table.round(1).to_string(), "\n\nMeans", table.mean(numeric_only=True).round(2).to_string(), sep="\n")
    print(f"Within 1.5 points of the true model: {(table['behind'] <= 1.5).sum()} of {count}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
