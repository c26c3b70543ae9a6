"""Sites of random assets: how many times the polls round robin needs to be as often right.

Usage: python benchmarks/quality/sites.py [MODELS [POLICY]]. The default is 8 models and greedy.
The bound is each asset alone, free to spend its mean share whenever it likes.
"""

import sys

import numpy as np
from scipy.sparse import csr_array

from edgesched_models import parse_model
from edgesched_train import Settings, train
from edgesched_train.baselines import Baseline, make_baselines
from edgesched_train.evaluation.comparison import compare
from edgesched_train.simulation.simulators import whole_sites
from edgesched_train.spaces import space_of

SIZES = (12, 120, 1000, 40)
SHARE, STEPS, EPISODES = 1 / 12, 1500, 120
FACTORS = (1, 2, 3, 4.5, 7, 12)


def random_asset(seed):
    """It wears, fails and is mended. Odd seeds have an alarm on the failure."""
    rng = np.random.default_rng(seed)
    wear, fail, worsen, service, repair = np.array([8e-4, 2e-4, 2e-3, 4e-3, 1e-2]) * 2 ** rng.uniform(-1.5, 1, 5)
    moves = [[1 - wear - fail, wear, fail], [service, 1 - service - worsen, worsen], [repair, 0, 1 - repair]]
    right = rng.uniform(0.6, 0.85)
    likelihood = right * np.eye(3) + (1 - right) * np.array([[0.5, 0.4, 0.1], [0.4, 0.2, 0.4], [0.1, 0.5, 0.4]])
    likelihood = 0.85 * likelihood + 0.05
    text = f"""
        episode = {{ steps = {STEPS}, score_from = 500 }}
        variables.condition.values = ["ok", "worn", "failing"]
        variables.condition.initial = "ok"
        variables.condition.transition = {np.array(moves).tolist()}
        sensors.probe = {{ watches = ["condition"], readings = [0, 1, 2], likelihood = {likelihood.tolist()} }}
    """
    return parse_model(text + 'alarms.failing = { variable = "condition", value = "failing" }' * (seed % 2))


def measure(seed, policy):
    model, assets = random_asset(seed), SIZES[seed // 2 % len(SIZES)]
    settings = Settings(policy=policy, assets=assets, budget=assets * SHARE, effort=0.1 if policy == "greedy" else 1)
    contents = train(model, settings).contents
    plain = make_baselines(contents, names=["round_robin"])["round_robin"]
    entries = {"site": Baseline(contents.policy, contents.choices), "round_robin": plain}
    space, episodes = space_of(model, contents.engine, 100 + seed), whole_sites(EPISODES, contents.choices)
    results = compare(space, entries, contents.objective, episodes=min(episodes, 4 * assets), steps=STEPS)
    # The filter's own chance of being wrong has the same mean as the share of wrong estimates, and far less noise.
    wrong = {name: 1 - each.figures["map_probability"].mean for name, each in results.items()}
    errors = [timer_error(model, round(1 / (SHARE * factor)), seed) for factor in FACTORS]
    rates = [1 / round(1 / (SHARE * factor)) / SHARE for factor in FACTORS]
    saving = float(np.exp(np.interp(-np.log(wrong["site"]), -np.log(errors), np.log(rates))))
    delays = [f"{each.figures['alarm_delay:failing'].mean:.0f}" for each in results.values() if model.alarms]
    print(
        f"{assets} assets: {wrong['site']:.2%} wrong, round robin {wrong['round_robin']:.2%}, saving {saving:.1f}, "
        f"bound {bound(model):.2%}" + f"; alarm delay {' against '.join(delays)} steps" * bool(delays),
        flush=True,
    )
    return saving


def timer_error(model, gap, seed, count=1000):
    """Round robin reads each asset every `gap` steps."""
    rng, moves, likelihood = np.random.default_rng(seed), model.variables[0].table, model.sensors[0].response.table
    beliefs, errors = np.tile(model.variables[0].initial, (count, 1)), []
    for step in range(1, STEPS + 1):
        beliefs = beliefs @ moves
        if step % gap == 0:
            readings = ((beliefs @ likelihood).cumsum(axis=1)[:, :-1] < rng.random((count, 1))).sum(axis=1)
            beliefs = beliefs * likelihood.T[readings]
            beliefs /= beliefs.sum(axis=1, keepdims=True)
        errors.append(1 - beliefs.max(axis=1).mean())
    return np.mean(errors[499:])


def bound(model, cuts=40):
    """The least long-run error of one asset whose reads average SHARE, by value iteration at a range of prices."""
    moves, likelihood = model.variables[0].table, model.sensors[0].response.table
    roots = np.linspace(0, 1, cuts) ** 3  # most beliefs lie near "ok"
    doubt, split = (each.ravel() for each in np.meshgrid(roots, np.linspace(0, 1, cuts), indexing="ij"))
    predicted = np.column_stack([1 - doubt, doubt * (1 - split), doubt * split]) @ moves

    def landing(joint):
        """From [belief, state] weights to the grid's points, shared out between the four nearest."""
        ill = joint[:, 1:].sum(axis=1)
        places = np.interp(ill / joint.sum(axis=1), roots, range(cuts)), joint[:, 2] / ill * (cuts - 1)
        rows, columns = (np.maximum(1 - abs(each[:, None] - np.arange(cuts)), 0) for each in places)
        return csr_array((rows[:, :, None] * columns[:, None]).reshape(len(joint), -1) * joint.sum(axis=1)[:, None])

    joints = [predicted * column for column in likelihood.T]
    idle, read = landing(predicted), sum(map(landing, joints))
    errors = 1 - predicted.max(axis=1), 1 - sum(joint.max(axis=1) for joint in joints)
    prices, values = np.geomspace(0.01, 1, 16), np.zeros((len(predicted), 16))
    for _ in range(1500):
        values = np.minimum(errors[0][:, None] + idle @ values, errors[1][:, None] + prices + read @ values)
        gains = values[0].copy()
        values -= gains
    return float((gains - prices * SHARE).max())


def main(models=8, policy="greedy"):
    savings = [measure(seed, policy) for seed in range(int(models))]
    print(f"saving: median {np.median(savings):.1f}, least {min(savings):.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
