"""Random model files of any size: Boolean networks and attack graphs."""

import numpy as np

from edgesched_models.model_file import writing


def _text(variables, likelihood, controls=None):
    sensors = {name: {"watches": [name], "likelihood": likelihood} for name in variables}
    tables = {"variables": variables, "sensors": sensors, "controls": controls or {}}
    return writing.document(*([writing.header(name), *writing.entries(each)] for name, each in tables.items()))


def boolean_network(size, seed):
    """Each gene has a random rule over 1 to 4 others, with the noise that `import` assumes."""
    rng, variables = np.random.default_rng([size, seed]), {}
    for gene in range(size):
        first, *others = (
            f"{rng.choice(['', '!'])}x{each}" for each in rng.choice(size, rng.integers(1, 5), replace=False)
        )
        for other in others:
            first = f"({first} {rng.choice(['&', '|'])} {other})"
        variables[f"x{gene}"] = {"rule": first, "flip": 0.05}
    return _text(variables, [[0.8, 0.2], [0.2, 0.8]])


def attack_graph(size, seed, *, repairs=False, back_edges=0, speed=1.0):
    """Like bag10: three ways in, and 1 to 3 exploits of any earlier nodes.

    A back edge lets one exploit work both ways, which closes a cycle. `speed` scales every exploit's probability.
    """
    rng = np.random.default_rng([size, seed])
    names = [f"x{each}" for each in rng.permutation(size)]

    def chance():
        return round(speed * rng.uniform(0.4, 0.7), 4)

    nodes = {name: {"initial": 0, "attack": "or", "external": chance(), "exploits": {}} for name in names[:3]}
    for place in range(3, size):
        exploits = {names[each]: chance() for each in rng.choice(place, rng.integers(1, 4), replace=False)}
        nodes[names[place]] = {"initial": 0, "attack": str(rng.choice(["or", "or", "and"])), "exploits": exploits}
    edges = [(source, name) for name in names for source in nodes[name]["exploits"] if nodes[source]["attack"] == "or"]
    for edge in rng.permutation(len(edges))[:back_edges]:
        source, target = edges[edge]
        nodes[source]["exploits"][target] = chance()
    controls = {f"repair_{name}": {"set": {name: 0}, "success": 0.5} for name in names if repairs}
    return _text(dict(sorted(nodes.items())), [[1, 0], [0.3, 0.7]], controls)


FAMILIES = {
    "Boolean network": boolean_network,
    "acyclic attack graph": attack_graph,
    "with repairs": lambda size, seed: attack_graph(size, seed, repairs=True),
    "with 3 cycles": lambda size, seed: attack_graph(size, seed, back_edges=3),
}
