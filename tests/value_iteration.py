"""The best possible reward on small models with warm-ups, by value iteration written apart from the product."""

from itertools import combinations, product

import numpy as np
from scipy import sparse


def random_warmup_problem(seed):
    """Three states and two or three sensors, as plain data. The better a sensor, the dearer and slower."""
    rng = np.random.default_rng(seed)
    leave = rng.uniform(0.01, 0.08, 3)
    transition = np.array([np.insert(rng.dirichlet([0.7, 0.7]) * leave[i], i, 1 - leave[i]) for i in range(3)])
    sensors = []
    for quality in np.sort(rng.uniform(0.25, 0.95, rng.integers(2, 4))):
        readings = int(rng.integers(2, 4))
        sharp = np.eye(readings)[rng.permutation(3) % readings]
        sensors.append(
            {
                "likelihood": (quality * sharp + (1 - quality) * rng.dirichlet(np.full(readings, 4.0), 3)).tolist(),
                "cost": float(quality**2 * rng.uniform(0.05, 0.3)),
                "switch_on_cost": float(rng.choice([0, rng.uniform(0.05, 0.4)])),
                "warmup": int(rng.integers(0, 1 + round(5 * quality))),
            }
        )
    return {"transition": transition, "sensors": sensors, "at_most": int(rng.integers(1, 3))}


def sluggish_warmup_problem(seed):
    """The same, with slower states, longer warm-ups and dearer starts, so that a choice pays much later."""
    problem, rng = random_warmup_problem(seed), np.random.default_rng([seed, 1])
    pace, wait, start = rng.choice([1, 0.3, 0.15]), int(rng.choice([1, 2, 3])), int(rng.choice([1, 3, 6]))
    sensors = [
        each | {"warmup": wait * each["warmup"], "switch_on_cost": start * each["switch_on_cost"]}
        for each in problem["sensors"]
    ]
    return problem | {"transition": pace * problem["transition"] + (1 - pace) * np.eye(3), "sensors": sensors}


def as_toml(problem):
    lines = ["[variables.x]", "values = [0, 1, 2]", f"transition = {problem['transition'].tolist()}"]
    for index, sensor in enumerate(problem["sensors"]):
        lines += [f"[sensors.s{index}]", 'watches = ["x"]', f"readings = {list(range(len(sensor['likelihood'][0])))}"]
        lines += [f"{key} = {value}" for key, value in sensor.items()]
    return "\n".join([*lines, "[schedule]", "at_least = 0", f"at_most = {problem['at_most']}"])


def _interpolation(beliefs, cuts):
    """Barycentric weights of each belief on the square grid of (p0, p0 + p1), as a sparse matrix."""
    point = np.minimum(beliefs.cumsum(axis=1)[:, :2] * cuts, cuts - 1e-9)
    corner = point.astype(int)
    x, y = (point - corner).T
    base = corner[:, 0] * (cuts + 1) + corner[:, 1]
    columns = np.stack([base, base + np.where(x > y, cuts + 1, 1), base + cuts + 2], axis=1)
    weights = np.stack([1 - np.maximum(x, y), np.abs(x - y), np.minimum(x, y)], axis=1)
    rows = np.arange(len(beliefs)).repeat(3)
    return sparse.csr_array((weights.ravel(), (rows, columns.ravel())), shape=(len(beliefs), (cuts + 1) ** 2))


def best_reward(problem, steps, cuts=60):
    """An upper bound on the mean of top probability minus cost from a uniform start. It tightens with `cuts`."""
    assert cuts % 3 == 0, "the uniform belief must be on the grid"
    sensors = problem["sensors"]
    low, high = np.triu_indices(cuts + 1)
    predicted = np.stack([low, high - low, cuts - high], axis=1) / cuts @ problem["transition"]
    subsets = [each for size in range(problem["at_most"] + 1) for each in combinations(range(len(sensors)), size)]
    moves, tops = {}, {}
    for subset in subsets:
        moves[subset] = tops[subset] = 0
        for columns in product(*(np.transpose(sensors[index]["likelihood"]) for index in subset)):
            joint = predicted * np.prod(columns, axis=0)
            chance = joint.sum(axis=1)
            moves[subset] += sparse.diags_array(chance) @ _interpolation(joint / chance[:, None], cuts)
            tops[subset] += joint.max(axis=1)
        moves[subset] = moves[subset][:, low * (cuts + 1) + high]

    counts = product(*(range(max(sensor["warmup"], 1) + 1) for sensor in sensors))
    counts = [each for each in counts if np.count_nonzero(each) <= problem["at_most"]]

    def effect(count, subset):
        after = tuple(min(count[i] + 1, max(s["warmup"], 1)) if i in subset else 0 for i, s in enumerate(sensors))
        cost = sum(sensors[i]["cost"] + sensors[i]["switch_on_cost"] * (count[i] == 0) for i in subset)
        return tuple(i for i in subset if count[i] >= sensors[i]["warmup"]), counts.index(after), cost

    effects = [[effect(count, subset) for subset in subsets] for count in counts]
    value = np.zeros((len(counts), len(low)))
    for _ in range(steps):
        ahead = {subset: (moves[subset] @ value.T).T + tops[subset] for subset in subsets}
        value = np.array([np.max([ahead[read][to] - cost for read, to, cost in row], axis=0) for row in effects])
    return value[0, (low == cuts // 3) & (high == 2 * cuts // 3)].item() / steps
