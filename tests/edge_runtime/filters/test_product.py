"""Independent parts filtered apart, against enumeration of the whole."""

import math
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pytest

from big_models import chain, model_text, pumps
from dense_oracle import Oracle
from edgesched import Bundle, BundleError, InputError, ModelError, Scheduler, Site
from edgesched.filters import Particles, Product
from edgesched.filters.discrete.operators import Operators
from edgesched.filters.discrete.weights import Weighted
from edgesched.filters.sequence import filter_sequence
from edgesched.model.objectives import Objective
from edgesched_models import compile_model, parse_model
from edgesched_models.compiler import apart, whole
from support import quick_bundle, shared

SEEDS = range(4)


def close(actual, expected, atol=1e-12):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=atol)


@cache
def parted(seed):
    """Two parts of one shape whose variables interleave, and one with regimes. Controls change one or all."""
    rng = np.random.default_rng(seed)
    sizes, groups = {"a1": 2, "b1": 2, "c": 4, "b2": 2, "a2": 2}, [["a1", "a2"], ["b1", "b2"], ["c"]]

    def table(names, columns):
        return rng.dirichlet(np.ones(columns), math.prod(map(sizes.get, names)))

    def move(name):
        [group] = [each for each in groups if name in each]
        return {"parents": group[::-1], "transition": table(group, sizes[name])}

    variables = {
        name: move(name) | {"initial": table([], sizes[name])[0], "regimes": sizes[name] // 2} for name in sizes
    }
    watched = [["a1"], ["a2", "a1"], ["b2"], ["c"]]
    sensors = {f"s{at}": {"watches": each, "likelihood": table(each, 2)} for at, each in enumerate(watched)}
    controls = {
        "wait": {"probability": 0.6},
        "fix": {"probability": 0.4, "variables": {"b1": move("b1")}},
        "all": {"probability": 0, "variables": {name: move(name) for name in ("a2", "b2", "c")}},
    }
    alarms = {"on": {"variable": "b2", "value": 1}, "off": {"variable": "c", "value": 0}}
    text = model_text(variables=variables, sensors=sensors, controls=controls, alarms=alarms)
    return parse_model(text), Oracle(text)


@pytest.fixture(params=["stacked", "mixed"])
def build(request, monkeypatch):
    """In "mixed", some parts have operators of their own."""

    def of(model):
        product = apart.compile_parts(model, apart.find_groups(model, [apart.controlled(model)]), whole.AUTO, None)
        if request.param == "mixed":
            monkeypatch.setattr(apart, "MOST_STACKED_STATES", 0)
            own = apart.compile_parts(model, product.groups, whole.AUTO, None).filters
            product = replace(product, filters=(None, *own[1:]))
        assert len(product.groups) == 3
        product.check(model)
        return product.build(model)

    return of


def tracked(belief_filter, oracle, seed):
    """Three rows after a few steps, each with its own controls and readings."""
    model, rng, names = belief_filter.model, np.random.default_rng(seed), [*oracle.matrices]
    beliefs, expected = belief_filter.start(3), [oracle.start] * 3
    for index, sensor in enumerate(model.sensors):
        controls = [names[each] for each in (rng.integers(4, size=3) if index % 2 else [seed] * 3)]
        expected = [belief @ oracle.matrices[control] for belief, control in zip(expected, controls, strict=True)]
        codes = rng.integers(2, size=3)
        chances = [b @ oracle.likelihood(sensor.name, code) for b, code in zip(expected, codes, strict=True)]
        expected = [oracle.update(b, {sensor.name: code}) for b, code in zip(expected, codes, strict=True)]
        indices = [model.find_control(control) for control in controls]
        beliefs = belief_filter.predict(beliefs, np.array(indices) if index % 2 else indices[0])
        beliefs, evidence = belief_filter.update(beliefs, index, codes.astype(float))
        close(evidence.log_density(), np.log(chances), 1e-12 if beliefs.states is None else 0.05)
    return beliefs, expected


@pytest.mark.parametrize("seed", SEEDS)
def test_every_figure_of_a_product_is_that_of_the_whole(seed, build):
    model, oracle = parted(seed)
    belief_filter = build(model)
    beliefs, expected = tracked(belief_filter, oracle, seed)
    joints = np.array([oracle.joint(each) for each in expected])
    close(belief_filter.joint(beliefs), joints)
    close(belief_filter.marginals(beliefs), [oracle.marginals(each) for each in expected])
    close(belief_filter.entropy(beliefs), [-oracle.score(each, "entropy") for each in expected])
    values, chances = belief_filter.mode(beliefs)
    assert np.ravel_multi_index(values.T, [2] * 5).tolist() == joints.argmax(axis=1).tolist()
    close(chances, joints.max(axis=1))
    odds = [[np.diff(np.log(oracle.joint(each, [name])))[0] for name in ("b2", "c")] for each in expected]
    close(belief_filter.alarm_log_odds(beliefs), np.array(odds) * [1, -1])
    later = [oracle.joint(each @ np.linalg.matrix_power(oracle.matrices[None], 5)) for each in expected]
    close(belief_filter.joint(belief_filter.skip(beliefs, 5)), later)
    close(belief_filter.load(belief_filter.save(beliefs)[1]).weights, beliefs.weights[1:2])


@pytest.mark.parametrize("kind", ["entropy", "map", "marginal"])
@pytest.mark.parametrize("focus", [(), ("a1", "b2"), ("c",)])
def test_scores_and_gains_of_sets_that_span_parts_are_exact(kind, focus, build):
    model, oracle = parted(0)
    belief_filter = build(model)
    beliefs, expected = tracked(belief_filter, oracle, 0)
    objective = Objective(kind, tuple(map(model.variable_index.get, focus)))
    sets = [each for size in range(4) for each in combinations(range(4), size)]
    close(belief_filter.scorer(objective)(beliefs), [oracle.score(each, kind, focus) for each in expected])
    gains = [oracle.gain(expected[2], [f"s{at}" for at in each], kind, focus) for each in sets]
    close(belief_filter.outlook(objective, sets, None)(beliefs)[1][2], gains, 1e-10)


def test_features_forgetting_and_loosening_are_those_of_the_grid(build):
    model, oracle = parted(1)
    found = []
    for each in (build(model), compile_model(model).build(model)):
        beliefs = each.forget(each.loosen(tracked(each, oracle, 1)[0]), (4, 1))
        found.append(np.hstack([each.joint(beliefs), *each.outlook(None, [()], "moments")(beliefs)[0]]))
    close(*found)


@pytest.mark.parametrize("seed", SEEDS)
def test_parts_with_particles_track_the_posterior_beside_exact_ones(seed):
    model, oracle = parted(seed)
    belief_filter = Product(((0, 4), (1, 3), (2,)), (Particles(20_000), Particles(20_000), None)).build(model)
    beliefs, expected = tracked(belief_filter, oracle, seed)
    close(belief_filter.marginals(beliefs), [oracle.marginals(each) for each in expected], 0.02)
    close(belief_filter.chances_of(belief_filter.forget(beliefs, (1,)), (1,)), 0.5, 0.02)
    gains = [oracle.gain(expected[0], [name], "marginal") for name in oracle.sensors]
    close(belief_filter.outlook(Objective("marginal"), [(0,), (1,), (2,), (3,)], None)(beliefs)[1][0], gains, 0.02)


def with_pumps(text, count=10):
    """One model of this one and some pumps."""
    first, second = parse_model(text), parse_model(pumps(count))
    shift = len(first.variables)
    variables = [replace(each, parents=(each.parents[0] + shift,)) for each in second.variables]
    sensors = [replace(each, watches=(each.watches[0] + shift,)) for each in second.sensors]
    return replace(first, variables=(*first.variables, *variables), sensors=(*first.sensors, *sensors))


def test_compiler_splits_only_large_models_and_gives_particles_only_to_parts_that_need_them():
    assert isinstance(compile_model(parse_model(pumps(8))), Operators)
    assert compile_model(parse_model(pumps(60)), "exact").name == "exact"
    assert compile_model(parse_model(pumps(60)), "particles") == Particles(2000)
    assert isinstance(compile_model(with_pumps(chain(9))).filters[0], Operators)
    assert compile_model(with_pumps(chain(30)), particles=500).filters == (Particles(500), *[None] * 10)
    with pytest.raises(ModelError, match="--filter particles"):
        compile_model(with_pumps(chain(30)), "exact")


def test_an_unknown_control_ties_the_parts_that_it_may_change():
    def repairs(*numbers):
        return {"wait": {}} | {f"fix{each}": {"set": {f"p{each}": "ok"}} for each in numbers}

    tied = compile_model(parse_model(pumps(20, controls=repairs(1, 3))))
    assert (tied.groups[0], len(tied.groups), tied.is_tied) == ((0, 2), 19, False)
    each_alone = compile_model(parse_model(pumps(20, controls=repairs(*range(1, 21)))))
    assert (len(each_alone.groups), each_alone.is_tied) == (20, True)
    flush = {"wait": {}, "flush": {"set": {f"p{each}": "ok" for each in range(1, 21)}}}
    assert compile_model(parse_model(pumps(20, controls=flush))) == Particles(2000)


def reading(name, clogged):
    number = int(name.removeprefix("flow").removeprefix("cur"))
    return {"f": (30, 22), "c": (5, 6)}[name[0]][number == clogged]


@pytest.mark.parametrize("count", [13, 60])
def test_each_of_many_pumps_has_the_posterior_of_one_pump_alone(count):
    text = shared("cases/models/thirteen_pumps.toml").read_text() if count == 13 else pumps(count)
    scheduler, oracle = Scheduler(Bundle.from_bytes(quick_bundle(text).contents.to_bytes())), Oracle(pumps(1))
    expected = oracle.start
    for step in range(400):
        readings = {name: reading(name, 7) + 1e-4 * step for name in scheduler.choose()}
        own = {name[:-1] + "1": value for name, value in readings.items() if name in ("flow7", "cur7")}
        expected = oracle.update(expected @ oracle.matrices[None], own)
        posterior = scheduler.observe(readings)
        np.testing.assert_allclose(posterior.marginal_lists["p7"], expected, rtol=1e-6)
        if posterior.alarms:
            break
    assert posterior.alarms == ("p7_clogged",)


def test_sequences_sites_and_restarts_run_on_parts_of_every_kind(tmp_path):
    model = with_pumps(chain(30))
    bundle, flows = quick_bundle(model, particles=200), [22.0, 21.9, 22.1, 21.8, 22.2]
    oracle = Oracle(pumps(1))
    expected = oracle.start
    (tmp_path / "b.msgpack").write_bytes(bundle.contents.to_bytes())
    site, scheduler = Site.load(tmp_path / "b.msgpack", assets=["a", "b"]), Scheduler(bundle)
    for flow in flows:
        expected = oracle.update(expected @ oracle.matrices[None], {"flow1": flow})
        site.choose()
        scheduler.choose()
        posteriors, _ = site.observe({"b": {"flow2": flow, "h3": 0}}), scheduler.observe({"flow2": flow})
    close(posteriors["b"].marginal_lists["p2"], expected)
    assert posteriors["a"].map_state["p2"] == "ok"
    close(filter_sequence(model, bundle.contents.engine, {"flow2": flows})["p2"][-1], expected)
    scheduler.save(tmp_path / "state")
    close(
        Scheduler.load(tmp_path / "b.msgpack", state=tmp_path / "state").observe({}).marginal_lists["p2"], expected, 0.1
    )
    with pytest.raises(InputError, match="Use the marginals"):
        _ = posteriors["a"].joint


def test_a_saved_belief_whose_parts_do_not_each_sum_to_one_is_refused():
    model = parse_model(pumps(10))
    belief_filter = compile_model(model).build(model)
    [saved] = belief_filter.save(Weighted(np.roll(belief_filter.start(1).weights, 1) * np.arange(30)))
    with pytest.raises(InputError, match="out of range"):
        belief_filter.load(saved)


@pytest.mark.parametrize("groups", [(), ((0,),), tuple((each,) for each in range(19)), (tuple(range(19)),)])
def test_a_bundle_whose_parts_are_not_the_models_is_refused(groups):
    contents = quick_bundle(with_pumps(chain(9))).contents
    with pytest.raises(BundleError, match="part"):
        Bundle.from_bytes(replace(contents, engine=Product(groups, (None,) * len(groups))).to_bytes())
