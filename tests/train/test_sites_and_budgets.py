import numpy as np
import pytest

from edgesched import InputError, Scheduler, Site
from edgesched.model.objectives import Objective
from edgesched.policies import Greedy, Pricing, Situation
from edgesched_models import parse_model
from edgesched_train import Settings, evaluate, train
from edgesched_train.baselines import baselines_for
from edgesched_train.simulation.simulators import make_simulator
from edgesched_train.spaces import space_of
from few_episodes import few_episodes
from number_models import LEVEL
from support import quick_bundle

ASSET = """
step = "1min"
variables.worn = { initial = 0, transition = [[0.998, 0.002], [0.01, 0.99]] }
sensors.probe = { watches = ["worn"], likelihood = [[0.8, 0.2], [0.2, 0.8]] }
"""


@pytest.fixture(scope="module")
@few_episodes()
def site_bundle():
    return train(parse_model(ASSET), Settings(policy="network", assets=24, budget=2, bank="1h", effort=0.02))


def test_bundle_remembers_its_site_and_keeps_each_assets_share(site_bundle):
    choices = site_bundle.contents.choices
    assert (choices.assets, choices.budget, choices.bank) == (24, 2 / 24, 60)
    assert site_bundle.contents.training["options"] == ["--budget", "2", "--assets", "24", "--bank", "1h"]


def test_simulated_site_reads_what_a_real_one_reads(site_bundle):
    contents, names = site_bundle.contents, [f"a{index}" for index in range(24)]
    simulator = make_simulator(space_of(contents.model, contents.engine), contents.policy, contents.choices)
    episodes, site, heard = simulator.begin(24, 0), Site.load(site_bundle, names), {}
    update = episodes.update

    def overhear(sensor, codes, rows):
        heard.update({names[row]: {"probe": int(code)} for row, code in zip(rows, codes, strict=True)})
        return update(sensor, codes, rows)

    episodes.update = overhear
    for _ in range(100):
        heard.clear()
        simulator.play(episodes)
        assert set(site.choose()) == set(heard)
        assert len(heard) == 2
        site.observe(heard)


def test_site_is_more_often_right_than_round_robin_on_the_same_budget(site_bundle):
    results = evaluate(site_bundle, episodes=24, steps=600, policies=["round_robin", "greedy", "alone"]).results
    assert results["greedy"].figures["entropy"].mean < results["round_robin"].figures["entropy"].mean
    assert max(each.figures["cost"].mean for each in results.values()) <= 2 / 24 + 1e-12


def test_site_that_cannot_pay_for_its_waits_is_told_the_whole_budget_that_would():
    model = parse_model(ASSET + 'alarms.worn = { variable = "worn", value = 1, within = 10 }')
    with pytest.raises(InputError, match=r"budget of 2 a step .* at least 5,"):
        train(model, Settings(assets=50, budget=2))


def test_price_falls_as_the_budget_rises():
    scheduler = Scheduler(quick_bundle(ASSET, Greedy(Objective("entropy"), Pricing(0, 0.4)), budget=0.05))
    prices = []
    for budget in (0.05, 0.15, 0.05 / 3):
        scheduler.budget = budget
        prices.append(scheduler.bundle.contents.policy.pricing.at(scheduler.rules, scheduler.rules.start(1)).item())
    assert prices[1] < prices[0] == 0.4 < prices[2]


@pytest.mark.parametrize("name", ["round_robin", "best_fixed", "greedy_map"])
@few_episodes()
def test_exported_baseline_is_the_one_that_replay_plays(name):
    text = ASSET + 'sensors.other = { watches = ["worn"], likelihood = [[0.6, 0.4], [0.4, 0.6]] }\n'
    contents = train(parse_model(text), Settings(policy=name, seed=3, effort=0.02)).contents
    played = baselines_for(quick_bundle(text).contents, 3).make([name])[name]
    assert (contents.policy, contents.choices) == (played.spec, played.choices)
    assert contents.choices.guards == (name != "round_robin")


@pytest.mark.parametrize(("key", "chosen"), [("always", ["probe"]), ("passive", [])])
def test_model_with_nothing_to_choose_needs_no_training(key, chosen):
    bundle = train(parse_model(ASSET + f'schedule.{key} = ["probe"]'), Settings(effort=0.02))
    accuracy = evaluate(bundle, episodes=50).results["bundle"].figures["accuracy"].mean
    assert Scheduler(bundle).choose() == chosen
    assert accuracy > 0.9 if chosen else np.isnan(accuracy)


@few_episodes()
def test_greedy_reads_from_the_start_while_its_bank_fills():
    bundle = train("bag10", Settings(policy="greedy", budget=0.25, effort=0.02))
    result = evaluate(bundle, episodes=8, steps=200, policies=[]).results["bundle"]
    assert result.powered[:8].any()  # four steps pay for a read
    assert result.over_time["cost"][:40].mean() > 0.25 * 0.4
    assert (result.over_time["cost"].cumsum() <= 0.25 * np.arange(1, 201) + 1e-9).all()


@few_episodes()
@pytest.mark.parametrize("warmup", [0, 1])
def test_a_number_is_read_from_the_start_even_while_it_is_calm(warmup):
    text = LEVEL.replace("drift = 0.5", "drift = 0.5\nproportional = { knee = 10 }") + f"warmup = {warmup}"
    bundle = train(parse_model(text), Settings(budget=0.1 * (1 + warmup), effort=0.02))
    scheduler, powered = Scheduler(bundle), 0
    for step in range(300):
        powered += len(sensors := scheduler.choose())
        scheduler.observe(dict.fromkeys(sensors, 20 + step % 7 / 10))
    assert isinstance(bundle.contents.policy, Greedy)
    assert 0.5 * 30 - 1 <= powered / (1 + warmup) <= 30  # it saves at most half of its income, and one read


@few_episodes()
def test_a_network_takes_a_deep_bank_for_full_once_half_of_the_income_so_far_is_saved():
    bundle = train(parse_model(ASSET), Settings(policy="network", budget=0.05, bank=50_000, effort=0.02))
    belief_filter, rules, policy = bundle.contents.assemble(0)

    def preferences(balance, saving_for):
        beliefs, state = belief_filter.predict(belief_filter.start(1), 0), rules.start(1)
        state.balance[:] = balance
        return policy(Situation(400, beliefs, beliefs, state, saving_for))

    saved = 1 + 0.5 * 0.05 * 400  # with one read
    assert preferences(saved, 400) == pytest.approx(preferences(0.05 * 50_000, np.inf))
    assert preferences(saved / 2, 400) == pytest.approx(preferences(0.05 * 25_000, np.inf))
    assert preferences(saved, 400) != pytest.approx(preferences(saved, np.inf))
