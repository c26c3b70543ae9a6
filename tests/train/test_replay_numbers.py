import json

import numpy as np
import pytest

from edgesched import Scheduler
from edgesched.errors import InputError
from edgesched_cli.main import main
from edgesched_models import parse_model
from edgesched_train import Settings, train
from edgesched_train.replay import replay
from few_episodes import few_episodes
from number_models import LEVEL, gas_log, number_bundle, walk_log

EXACT = LEVEL.replace("sd = 0.2", "sd = 0.001")
HOLDING = ["timer_hold", "halving_hold"]


def test_figures_are_those_of_a_scheduler_that_is_driven_by_hand():
    bundle, log = number_bundle(EXACT, 0.125, scarcity=8), walk_log(1200)
    scheduler = Scheduler(bundle)
    posteriors = [scheduler.observe(dict.fromkeys(scheduler.choose(), each)) for each in log.gauge]
    first = next(row for row, each in enumerate(posteriors) if each.accepted)
    value, low, high = np.array(
        [[(e := each.estimates["level"]).value, e.low, e.high] for each in posteriors[first:]]
    ).T
    truth, figures = log.gauge[first:], replay(bundle, log, policies=HOLDING).policies["bundle"]
    assert figures["error:level"].mean == pytest.approx(np.abs(value - truth).mean())
    assert figures["p95_error:level"].mean == pytest.approx(np.quantile(np.abs(value - truth), 0.95))
    assert figures["coverage:level"].mean == pytest.approx(((low <= truth) & (truth <= high)).mean())
    assert figures["cost"].mean == pytest.approx(np.mean([bool(each.accepted) for each in posteriors]))


def test_nothing_is_saved_on_a_random_walk_and_the_verdict_says_so():
    result = replay(number_bundle(EXACT, 0.125), walk_log(4000, seed=1), policies=HOLDING)
    expected = 0.5 * np.sqrt(2 / np.pi * np.arange(8)).mean()
    assert result.policies["timer_hold"]["error:level"].mean == pytest.approx(expected, rel=0.05)
    assert result.policies["timer_hold"]["saving:level"].mean == pytest.approx(1, abs=0.05)
    assert result.policies["halving_hold"]["cost:level"].mean == pytest.approx(0.125, rel=0.1)
    assert result.policies["bundle"]["saving:level"].mean == pytest.approx(1, abs=0.1)
    assert result.recommendation.verdict == "do_not_deploy"
    spending = result.recommendation.findings[0]
    assert spending.startswith(f"It spent {1440 * result.policies['bundle']['cost'].mean:.0f} a day")
    assert spending.endswith("Size a battery by the budget, 180 a day.")


def test_excursion_between_two_reads_is_missed_by_the_estimate_and_the_alarm():
    log = walk_log(400, drift=0.01)
    log.loc[101:102, "gauge"] += 12
    log.loc[200:260, "gauge"] += 12
    bundle = number_bundle(EXACT + '[alarms.high]\nvariable = "level"\nabove = 110', 0.05)
    result = replay(bundle, log, policies=[])
    assert result.numbers["level"] == {"unit": "cm", "limits": "above 110", "excursions": 2}
    assert [result.policies["bundle"][key].mean for key in ("excursions_missed:level", "alarms_missed:high")] == [
        0.5,
        0.5,
    ]
    assert replay(bundle, log, policies=[], above={"level": 150}).numbers["level"]["excursions"] == 0
    with pytest.raises(InputError, match="--below"):
        replay(bundle, log, below={"depth": 1})


def test_injected_fault_is_flagged_and_the_truth_stays_clean():
    bundle, log = number_bundle(EXACT, 0.2), walk_log(600)
    result = replay(bundle, log, policies=[], faults=["dead:gauge"])
    assert result.detections[0].flagged_in == 1
    assert (
        result.policies["bundle"]["error:level"].mean > 3 * result.policies["bundle_without_fault"]["error:level"].mean
    )


@few_episodes()
def test_trained_policy_spends_its_budget_and_saves_on_a_restless_number():
    bundle = train(parse_model(EXACT), Settings(budget=0.1, policy="greedy", effort=0.1))
    log = walk_log(6000, drift=np.where(np.arange(6000) % 1000 < 850, 0.2, 3))
    figures = replay(bundle, log, policies=[]).policies["bundle"]
    assert 0.08 < figures["cost"].mean <= 0.1
    assert figures["saving:level"].mean > 1.2


def test_timer_for_many_numbers_reads_each_in_turn():
    text = 'step = "1min"\n' + "".join(
        f'[numbers.x{at}]\nstart = 0\ndrift = 1\n[sensors.x{at}]\nwatches = "x{at}"\nsd = 0.1\n' for at in range(10)
    )
    log = walk_log(201).assign(**{f"x{at}": walk_log(201, seed=at).gauge for at in range(10)})
    reads = replay(number_bundle(text, 0.5), log, policies=["timer"]).reads
    assert reads["timer"] == {f"x{at}": 10 for at in range(10)}


@few_episodes()
def test_four_commands_work_from_a_raw_file(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    gas_log(1000).rename(columns={"gas": "<b>$gas$"}).to_csv("air.csv", index=False)

    def command(text):
        with pytest.raises(SystemExit) as stopped:
            main(text.split())
        said = capfd.readouterr()
        assert not stopped.value.code, said.err
        return said.out

    assert "proxy" in command(
        "fit air.csv --track <b>$gas$ --sensors proxy --always proxy --until 2024-01-20 -o gas.toml"
    )
    command("train gas.toml -o gas.msgpack --budget 3/day --effort 0.02 --policy network")
    found = json.loads(command("replay gas.msgpack air.csv --from 2024-01-20 --report gas.html --above 110 --json"))
    assert found["policies"]["bundle"]["saving:<b>$gas$"]["mean"] > 3
    assert found["recommendation"]["verdict"] in ("keep", "switch")
    errors = [each["error:<b>$gas$"]["mean"] for each in found["budgets"]]
    assert errors[0] > errors[2] > errors[-1]
    page = (tmp_path / "gas.html").read_text()
    assert (page.count("<img"), "<b>" in page, (tmp_path / "gas.onnx").exists()) == (3, False, True)
    assert "<b>$gas$" in command("run --bundle gas.msgpack --steps 50 --period 0")
