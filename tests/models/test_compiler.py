"""The compiler's choices, and the operators that only larger models get."""

import tracemalloc

import numpy as np
import pytest

from edgesched import ModelError
from edgesched.filters import ExactFilter, Particles
from edgesched.filters.discrete.operators import Contraction, Dense, Sparse
from edgesched_models import compile_model, load_model, parse_model
from edgesched_models.compiler import PLANNERS, assemble, contractions
from edgesched_models.model_file import writing
from random_models import random_model

SENSOR = '[sensors.s]\nwatches = ["n0"]\nlikelihood = [[1, 0], [0.3, 0.7]]\n'


def model_of(nodes, controls=None):
    tables = (["[variables]", *writing.entries(nodes)], ["[controls]", *writing.entries(controls or {})])
    return parse_model(writing.document(*tables) + SENSOR)


def attack_graph(size, seed, *, cycles, repairs=False):
    rng, nodes = np.random.default_rng(seed), {}
    for node in range(size):
        sources = rng.permutation(size if cycles else node)[:2]
        nodes[f"n{node}"] = {
            "attack": "or",
            "external": 0.1,
            "exploits": {f"n{each}": rng.random() for each in sources},
        }
    controls = {f"repair {name}": {"set": {name: 0}, "success": rng.random()} for name in nodes}
    controls |= {"wait": {"probability": 0.3}, "rebuild": {"set": dict.fromkeys(nodes, 0), "success": 0.5}}
    return model_of(nodes, controls if repairs else None)


def ring(size):
    return model_of({f"n{n}": {"rule": f"n{(n + 1) % size} & !n{(n + 7) % size}", "flip": 0.05} for n in range(size)})


def two_steps(model, planner, control):
    belief_filter = ExactFilter(model, assemble(model, PLANNERS[planner](model)))
    return belief_filter.joint(belief_filter.predict(belief_filter.predict(belief_filter.start(2), control), control))


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("kernel_entries", [1, 64])
def test_moving_few_variables_at_a_time_matches_enumeration(seed, kernel_entries, monkeypatch):
    monkeypatch.setattr(contractions, "_MOST_KERNEL_ENTRIES", kernel_entries)
    _, model, oracle = random_model(seed)
    for name, matrix in oracle.matrices.items():
        expected = oracle.joint(oracle.start @ matrix @ matrix)
        np.testing.assert_allclose(two_steps(model, "contractions", model.find_control(name))[1], expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_graphs_with_cycles_and_repairs_agree_with_the_dense_matrix(seed, monkeypatch):
    monkeypatch.setattr(contractions, "_MOST_KERNEL_ENTRIES", [1, 256, 1 << 16][seed % 3])
    model = attack_graph(8, seed, cycles=True, repairs=True)
    for control in (-1, 3, 9):
        expected = two_steps(model, "dense", control)
        np.testing.assert_allclose(two_steps(model, "contractions", control), expected, rtol=1e-12, atol=0)


def test_unknown_repair_takes_one_pass_however_many_stages_there_are():
    engine = compile_model(attack_graph(14, 0, cycles=False, repairs=True))
    assert len(engine.routes[0]) > 2
    assert len(engine.unknown) == 2  # all the single repairs, and the rebuild


@pytest.mark.parametrize(("name", "stage"), [("station", Dense), ("cellcycle10", Sparse), ("bag10", Contraction)])
def test_operator_follows_the_structure(name, stage):
    assert isinstance(compile_model(load_model(name)).stages[0], stage)


@pytest.mark.parametrize("model", [ring(20), attack_graph(20, 0, cycles=False)], ids=["network", "attack graph"])
def test_a_million_states_stay_exact_within_the_memory_limit(model):
    engine = compile_model(model)
    tracemalloc.start()
    belief_filter = ExactFilter(model, engine)
    marginals = belief_filter.marginals(belief_filter.predict(belief_filter.start(1), 0))[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80 << 20
    # From a uniform start, one step gives each variable the mean of its table's rows.
    np.testing.assert_allclose(marginals, np.concatenate([each.table.mean(axis=0) for each in model.variables]))


@pytest.mark.parametrize("model", [ring(21), ring(100)], ids=["21", "100"])
def test_larger_models_get_particles(model):
    assert compile_model(model) == Particles(2000)


def test_model_too_large_for_the_exact_filter_is_refused_before_anything_is_built():
    everything = {f"n{n}": 0.1 for n in range(17)}
    mesh = model_of({name: {"attack": "or", "exploits": everything} for name in everything})
    tracemalloc.start()
    with pytest.raises(ModelError, match="--filter particles"):
        compile_model(ring(40), "exact")
    assert tracemalloc.get_traced_memory()[1] < 1 << 20
    tracemalloc.stop()
    assert isinstance(compile_model(mesh), Particles)
