import json
from dataclasses import replace

import numpy as np
import onnx
import pytest

from edgesched import Bundle, InputError, ModelError, Scheduler
from edgesched.model.budgets import parse_budget
from edgesched_models import load_model, parse_model
from edgesched_train import Settings, evaluate, train
from few_episodes import few_episodes
from value_iteration import as_toml, best_reward, random_warmup_problem

SHARP, BLIND = "[[0.95, 0.05], [0.05, 0.95]]", "[[0.5, 0.5], [0.5, 0.5]]"


def genes(count, sensors, extra=""):
    """Slow, independent binary variables; `sensors` maps each name to (variable, likelihood)."""
    lines = [
        "[episode]",
        "steps = 30",
        "[variables]",
        *(f'g{i} = {{ rule = "g{i}", flip = 0.1 }}' for i in range(count)),
    ]
    lines += [
        "[sensors]",
        *(f'{n} = {{ watches = ["g{v}"], likelihood = {table} }}' for n, (v, table) in sensors.items()),
    ]
    return parse_model("\n".join([*lines, extra]))


TWO = genes(2, {"blind": (0, BLIND), "first": (0, SHARP), "second": (1, SHARP)})


def share_of_steps(bundle, sensor):
    powered = evaluate(bundle, episodes=1, steps=200, policies=[]).results["bundle"].powered
    return powered[:, bundle.model.sensor_index[sensor]].mean()


@pytest.mark.parametrize("name", ["bag10", "cellcycle10"])
def test_built_in_policy_beats_both_exact_greedy_policies(name):
    results = evaluate(name, episodes=256, policies=["greedy_entropy", "greedy_map"]).results
    for greedy in ("greedy_entropy", "greedy_map"):
        assert results[greedy].differences["reward"].mean > results[greedy].differences["reward"].ci95


@few_episodes()
def test_policy_with_warm_ups_and_switch_on_costs_comes_near_value_iteration():
    problem = random_warmup_problem(2)
    bundle = train(parse_model(as_toml(problem)), Settings(objective="map", price=1, effort=0.4))
    reward = evaluate(bundle, episodes=200, steps=1000, policies=[]).results["bundle"].figures["reward"]
    assert -reward.ci95 < best_reward(problem, 1000) - reward.mean < 0.01  # only chance can pass an upper bound


@few_episodes()
def test_training_stops_early_where_greedy_is_the_best_policy():
    bundle = train(genes(1, {"blind": (0, BLIND), "sharp": (0, SHARP)}), Settings(effort=0.17))
    assert bundle.contents.training["settings"]["stopped_early"]
    assert share_of_steps(bundle, "sharp") == 1


@few_episodes()
def test_training_goes_on_where_only_a_look_ahead_finds_the_best_sensor():
    # `later` copies a coin's last toss. Reading the coin says nothing of it now, and nearly all in the next step.
    model = parse_model(f"""
    episode.steps = 30
    variables = {{ coin = {{ rule = "coin", flip = 0.5 }}, later = {{ rule = "coin" }} }}
    sensors.early = {{ watches = ["coin"], likelihood = {SHARP} }}
    sensors.weak = {{ watches = ["later"], likelihood = [[0.7, 0.3], [0.3, 0.7]] }}
    """)
    bundle = train(model, Settings(focus=["later"], effort=0.17))
    assert "stopped_early" not in bundle.contents.training["settings"]
    assert share_of_steps(bundle, "early") > 0.95


@few_episodes()
def test_same_seed_gives_the_same_bundle_and_another_seed_does_not():
    first, again, other = (train(TWO, Settings(seed=seed, effort=0.02)).sha256 for seed in (3, 3, 4))
    assert first == again != other


@few_episodes()
def test_saved_bundle_acts_the_same_and_its_onnx_file_describes_itself(tmp_path):
    model = replace(load_model("station"), alarms=(), episode_steps=100)
    trained = train(
        model, Settings(budget="500000/day", effort=0.02, policy="network"), output=tmp_path / "site.msgpack"
    )
    schedulers = Scheduler(trained), Scheduler.load(tmp_path / "site.msgpack")
    choices = [[each.choose() for _ in range(60)] for each in schedulers]
    assert choices[0] == choices[1]

    graph = onnx.load(tmp_path / "site.onnx")
    assert graph.SerializeToString() == Bundle.load(tmp_path / "site.msgpack").contents.policy.onnx
    described = {entry.key: json.loads(entry.value) for entry in graph.metadata_props}
    widths = {
        port.name: port.type.tensor_type.shape.dim[1].dim_value for port in (*graph.graph.input, *graph.graph.output)
    }
    assert widths == {"features": len(described["features"]), "one_step": 10, "q": len(described["q"])}
    assert ["hygrometer", "gas"] in described["q"]


@pytest.mark.parametrize("objective", ["entropy", "map", "marginal"])
@few_episodes()
def test_focus_reads_the_sensor_of_that_variable(objective):
    assert share_of_steps(train(TWO, Settings(objective=objective, focus=["g1"], effort=0.1)), "second") > 0.9


def test_own_function_is_learned_in_full_and_the_bundle_runs_without_it():
    def certainty_of_second(posteriors):
        return (posteriors.sum(axis=1) ** 2).sum(axis=1)

    bundle = train(TWO, Settings(objective=certainty_of_second, effort=0.1))
    assert bundle.contents.policy.inputs.objective is None
    assert share_of_steps(bundle, "second") > 0.9


@pytest.mark.parametrize("function", [lambda p: p.max(), lambda p: np.full(len(p), np.nan)])
def test_own_function_that_returns_the_wrong_thing_is_told_so(function):
    with pytest.raises(InputError, match="finite numbers, one for each"):
        train(TWO, Settings(objective=function, effort=0.01))


@pytest.mark.parametrize("start", ["known", "random"])
def test_dqn_learns_which_sensor_informs(start):
    model = genes(1, {"blind": (0, BLIND), "sharp": (0, SHARP)})
    settings = Settings(
        algorithm="dqn", start=start, dqn={"steps": 4000, "discount": 0.5, "hidden": (32,), "tau": 0.02}
    )
    bundle = train(model, settings)
    assert bundle.contents.training["settings"]["updates"] == 1000
    assert share_of_steps(bundle, "sharp") > 0.9


@few_episodes()
def test_budget_alone_allows_reading_nothing_and_is_spent_but_not_overspent():
    bundle = train(TWO, Settings(budget=0.3, effort=0.15))
    cost = evaluate(bundle, episodes=20, steps=1000, policies=[]).results["bundle"].figures["cost"].mean
    assert 0.27 <= cost <= 0.3 + 1e-12
    assert share_of_steps(bundle, "blind") < 0.02


@few_episodes()
def test_three_of_sixteen_reads_three_informative_sensors_of_different_variables():
    sensors = {f"s{i}": (i % 4, SHARP if i < 8 else BLIND) for i in range(16)}
    bundle = train(genes(4, sensors, "[schedule]\nat_least = 3\nat_most = 3"), Settings(effort=0.05))
    powered = evaluate(bundle, episodes=1, steps=100, policies=[]).results["bundle"].powered
    assert (powered.sum(axis=1) == 3).all()
    assert not powered[:, 8:].any()
    assert (powered[:, :4] | powered[:, 4:8]).sum(axis=1).mean() > 2.5


@few_episodes()
def test_model_past_the_exact_filter_trains_for_the_marginals_on_particles():
    model = genes(24, {"blind": (0, BLIND), "sharp": (5, SHARP)})
    bundle = train(model, Settings(effort=0.02, particles=200))
    assert (bundle.contents.objective.kind, bundle.contents.filter_name) == ("marginal", "particles (200)")
    assert share_of_steps(bundle, "sharp") > 0.9


@pytest.mark.parametrize(("policy", "kind"), [("greedy", "Greedy"), ("rota", "Timer"), ("timer", "Timer")])
@few_episodes()
def test_policy_without_a_network_is_written_alone_and_runs(policy, kind, tmp_path):
    train(
        TWO, Settings(policy=policy, sensors=["blind", "second"], budget=0.5, effort=0.1), output=tmp_path / "p.msgpack"
    )
    scheduler = Scheduler.load(tmp_path / "p.msgpack")
    assert [path.name for path in tmp_path.iterdir()] == ["p.msgpack"]
    assert type(scheduler.bundle.contents.policy).__name__ == kind
    assert {name for _ in range(4) for name in scheduler.choose()} == {"second"}


@pytest.mark.parametrize(
    ("text", "mean"),
    [("0.25", 0.25), ("2880/day", 1), ("240 / H", 2), ("3/step", 3), ("2102400/2 years", 1), ("60/30min", 1)],
)
def test_budget_may_be_an_amount_a_day(text, mean):
    assert parse_budget(text, load_model("station").step_seconds) == mean  # its step is 30 s


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("bag10", {"objective": "entropi"}, "Did you mean 'entropy'"),
        ("bag10", {"focus": ["node_11"]}, "--focus: unknown variable"),
        ("bag10", {"sensors": ["node_1", "nope"]}, "--sensors: unknown sensor"),
        ("bag10", {"budget": "a lot"}, "500/day"),
        ("bag10", {"budget": 0}, "above 0"),
        ("bag10", {"price": float("nan")}, "must be from 0 to"),
        ("station", {"budget": 0.01}, "cannot pay for a reading"),
        ("bag10", {"filter": "particles", "objective": "map"}, "--objective marginal"),
        ("bag10", {"filter": "particles", "algorithm": "dqn"}, "whole belief"),
    ],
)
def test_settings_that_cannot_work_are_refused_with_the_remedy(model, settings, message):
    with pytest.raises(InputError, match=message):
        train(model, Settings(**settings))


def test_too_many_subsets_are_refused():
    with pytest.raises(ModelError, match="4,096 subsets"):
        train(genes(1, {f"s{i}": (0, SHARP) for i in range(64)}, "[schedule]\nat_most = 32"))
