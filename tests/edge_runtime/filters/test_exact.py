"""The exact filter against reference traces and enumeration, for every kind of operator."""

import json
from dataclasses import replace

import numpy as np
import pytest

from edgesched import Scheduler
from edgesched.filters import ExactFilter
from edgesched.filters.discrete import exact, grid
from edgesched.filters.discrete.events import state_events
from edgesched.policies import Timer
from edgesched_export import make_bundle
from edgesched_models import load_model
from edgesched_models.compiler import PLANNERS, assemble
from random_models import random_model
from support import quick_bundle, shared

SEEDS = range(24)


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9)


def scheduler_with(model, planner):
    """The operator goes through a bundle, as it would on a gateway."""
    contents = quick_bundle(model, Timer((0,))).contents
    return Scheduler(make_bundle(replace(contents, engine=assemble(model, PLANNERS[planner](model)))))


@pytest.mark.parametrize(
    ("name", "planner"),
    [("bag10", each) for each in ("dense", "sparse", "contractions")]
    + [("cellcycle10", each) for each in ("dense", "sparse", "gather", "contractions")],
)
def test_built_in_models_follow_the_reference_traces(name, planner):
    model = load_model(name)
    belief_filter = ExactFilter(model, assemble(model, PLANNERS[planner](model)))
    beliefs = belief_filter.start(1)
    for step in map(json.loads, shared(f"reference/{name}_trace.jsonl").read_text().splitlines()):
        beliefs = belief_filter.predict(beliefs, model.find_control(step["control"]))
        for sensor_name, reading in step["readings"].items():
            sensor = model.sensors[model.sensor_index[sensor_name]]
            beliefs, _ = belief_filter.condition(beliefs, sensor.watches, sensor.response.table.T[[reading]])
        close(belief_filter.marginals(beliefs)[0, 1::2], [step["p_one"][each.name] for each in model.variables])
        close(belief_filter.entropy(beliefs), step["entropy"])
        close(belief_filter.mode(beliefs)[1], step["map_probability"])


@pytest.mark.parametrize("planner", PLANNERS)
@pytest.mark.parametrize("seed", SEEDS)
def test_scheduler_matches_enumeration(seed, planner):
    _, model, oracle = random_model(seed, gathers=planner == "gather")
    scheduler, belief, rng = scheduler_with(model, planner), oracle.start, np.random.default_rng(seed)
    for control in [*oracle.matrices] * 2:
        scheduler.choose(control)
        belief, readings = belief @ oracle.matrices[control], {}
        for name in ["s0", *rng.permutation(["s1", "s2"])[: rng.integers(3)].tolist()]:
            readings[name] = oracle.draw(belief, name, rng)
            belief = oracle.update(belief, {name: readings[name]})
        posterior, joint = scheduler.observe(readings), oracle.joint(belief)

        assert posterior.flags == ()
        close(posterior.joint, joint)
        close([p for each in posterior.marginals.values() for p in each.values()], oracle.marginals(belief))
        close(posterior.entropy, -oracle.score(belief, "entropy"))
        places = tuple(oracle.values[name].index(value) for name, value in posterior.map_state.items())
        close([posterior.map_probability, joint.reshape([*map(len, oracle.values.values())])[places]], joint.max())


@pytest.mark.parametrize("planner", PLANNERS)
@pytest.mark.parametrize("seed", SEEDS)
def test_each_row_of_a_batch_follows_its_own_controls_and_readings(seed, planner, monkeypatch):
    if seed % 2:  # the paths that only large models take
        monkeypatch.setattr(exact, "_INDEXED_STATES", 0)
        monkeypatch.setattr(grid, "_ONE_MATRIX_ENTRIES", 0)
        monkeypatch.setattr(grid, "_ONE_BLOCK_ENTRIES", 0 if seed % 4 == 1 else 1 << 12)
    _, model, oracle = random_model(seed, gathers=planner == "gather")
    belief_filter, rng = ExactFilter(model, assemble(model, PLANNERS[planner](model))), np.random.default_rng(seed)
    beliefs, expected, names = belief_filter.start(5), [oracle.start] * 5, [*oracle.matrices]
    for sensor in model.sensors:
        controls = [names[each] for each in rng.integers(len(names), size=5)]
        expected = [belief @ oracle.matrices[control] for belief, control in zip(expected, controls, strict=True)]
        readings = [oracle.draw(belief, sensor.name, rng) for belief in expected]
        expected = [oracle.update(b, {sensor.name: r}) for b, r in zip(expected, readings, strict=True)]

        beliefs = belief_filter.predict(beliefs, np.array([model.find_control(control) for control in controls]))
        codes = np.array([sensor.response.encode(each) for each in readings])
        before = belief_filter.chances_of(beliefs, sensor.watches)
        beliefs, evidence = belief_filter.update(beliefs, model.sensor_index[sensor.name], codes)
        assert evidence.ruled_out is None
        close(evidence.log_density(), np.log(np.vecdot(before, np.exp(sensor.response.log_likelihood(codes)))))
    close(belief_filter.joint(beliefs), [oracle.joint(belief) for belief in expected])
    close(belief_filter.marginals(beliefs), [oracle.marginals(belief) for belief in expected])
    close(belief_filter.reader(state_events(model, tuple(range(len(model.sizes)))))(beliefs), expected)
    close(belief_filter.mode(beliefs)[1], [oracle.score(belief, "map") for belief in expected])


@pytest.mark.parametrize("steps", [1, 7, 1000])
@pytest.mark.parametrize("seed", SEEDS[:10])
def test_skip_is_that_many_steps_under_an_unknown_control(seed, steps):
    _, model, oracle = random_model(seed)
    scheduler = scheduler_with(model, "contractions")
    scheduler.skip(steps)
    expected = oracle.start @ np.linalg.matrix_power(oracle.matrices[None], steps)
    close(scheduler.observe({}).joint, oracle.joint(expected))


@pytest.mark.parametrize("seed", SEEDS)
def test_losing_track_mixes_a_little_of_every_value_into_each_variable(seed):
    _, model, _ = random_model(seed)
    scheduler = scheduler_with(model, "contractions")
    scheduler.skip(3)
    before = scheduler.observe({}).marginal_lists
    scheduler.lose_track()
    for name, chances in scheduler.observe({}).marginal_lists.items():
        close(chances, 0.96 * np.array(before[name]) + 0.04 / len(chances))
