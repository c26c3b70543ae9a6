import base64
import re
import tracemalloc

import numpy as np
import pytest
from scipy import stats

from edgesched import InputError
from edgesched.policies import Timer
from edgesched_train import evaluate
from edgesched_train.evaluation.intervals import RunningMeans
from few_episodes import few_episodes
from support import quick_bundle

COIN = """
name = "<b>coin</b>"
[variables.x]
parents = []
transition = [[0.5, 0.5]]
[sensors."<script>$x_"]
watches = ["x"]
likelihood = [[0.8, 0.2], [0.2, 0.8]]
cost = 3
"""


def test_figures_of_a_coin_read_through_noise_are_those_worked_out_on_paper():
    results = evaluate(quick_bundle(COIN, price=0.1), episodes=3000, steps=10, policies=["no_reads"]).results
    figures = {name: estimate.mean for name, estimate in results["bundle"].figures.items()}
    entropy = stats.entropy([0.8, 0.2])
    assert (figures["entropy"], figures["map_probability"], figures["cost"]) == pytest.approx((entropy, 0.8, 3))
    assert figures["reward"] == pytest.approx(-entropy - 0.3)
    assert figures["hit_rate"] == figures["accuracy"] == pytest.approx(0.8, abs=0.008)
    assert results["bundle"].figures["hit_rate"].ci95 == pytest.approx(1.96 * (0.16 / 30_000) ** 0.5, rel=0.05)
    assert results["no_reads"].differences["entropy"].mean == pytest.approx(entropy - np.log(2))


@pytest.mark.parametrize("count", [2, 3, 4, 5, 9, 500])
def test_intervals_are_students(count):
    samples, totals = np.random.default_rng(count).normal(1e6, 1, (3, count)), RunningMeans()
    totals.add(samples[:, :1])
    totals.add(samples[:, 1:])
    expected = stats.t.ppf(0.975, count - 1) * stats.sem(samples[0])
    assert totals.estimates()[0].ci95 == pytest.approx(expected, rel=1e-6)


def test_same_policy_twice_sees_the_same_episodes():
    bundle = quick_bundle("bag10", Timer(tuple(range(10))))
    results = evaluate(bundle, episodes=20, policies=["random", "round_robin"]).results
    assert {(each.mean, each.ci95) for each in results["round_robin"].differences.values()} == {(0, 0)}
    assert results["random"].differences["entropy"].ci95 > 0


def test_memory_does_not_grow_with_the_number_of_episodes():
    bundle, peaks = quick_bundle("cellcycle10"), []
    for episodes in (512, 4096):
        tracemalloc.start()
        evaluate(bundle, episodes=episodes, steps=3, policies=[])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.05 * peaks[0]


@few_episodes()
def test_report_is_self_contained_keeps_names_as_text_and_has_the_budget_curve(tmp_path, monkeypatch):
    monkeypatch.setattr("edgesched_train.evaluation.budget_curve.CURVE_EFFORT", 0.02)
    path = tmp_path / "report.html"
    evaluation = evaluate(
        quick_bundle(COIN, budget=1.5), episodes=5, policies=["random"], report=path, budgets=[3, 0.75]
    )
    page = path.read_text()
    assert "<b>" not in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    charts = [base64.b64decode(each).decode() for each in re.findall(r'base64,([^"]+)', page)]
    assert "&lt;script&gt;$x_" in charts[-1]
    # A read is right 8 times in 10 and a guess 5, and the budgets pay for a quarter and for all of the steps.
    assert [point.figures["timer"]["accuracy"].mean for point in evaluation.curve] == pytest.approx(
        [0.575, 0.8], abs=0.01
    )
    assert "Accuracy against budget" in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"policies": ["gready"]}, "Did you mean 'greedy'"),
        ({"steps": 0}, "--steps"),
        ({"report": "no/r.html"}, "folder"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(quick_bundle(COIN), **options)
