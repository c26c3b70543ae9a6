import math
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import synthetic_logs
from edgesched import Bundle, InputError, Scheduler
from edgesched.model.objectives import Objective
from edgesched.policies import Greedy, Pricing, Timer
from edgesched_models.fitting import fit
from edgesched_models.recordings import read_tapes
from edgesched_train import Settings, train
from edgesched_train.baselines import Baseline
from edgesched_train.replay import lanes, replay
from edgesched_train.replay.entries import export_command, make_entries
from edgesched_train.replay.playback import TapePlayer
from edgesched_train.reports.page_path import check_page_path
from few_episodes import few_episodes
from support import call_cli, quick_bundle, shared

# With no memory, the belief is 0.9 in whatever `eye` read last.
BLINK = """
[variables.lamp]
transition = [[0.5, 0.5], [0.5, 0.5]]

[sensors.eye]
watches = ["lamp"]
likelihood = [[0.9, 0.1], [0.1, 0.9]]

[sensors.ear]
watches = ["lamp"]
likelihood = [[0.99, 0.01], [0.01, 0.99]]
"""
LAMP = "0011100110000110"
EYE = "0001100000100110"


@pytest.fixture
def blink(tmp_path):
    rows = [f"{lamp},{eye},{1 - int(lamp)}\n" for lamp, eye in zip(LAMP, EYE, strict=True)]
    (tmp_path / "blink.csv").write_text("lamp,eye,ear\n" + "".join(rows))
    return tmp_path / "blink.csv"


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A bundle fitted to one log, and another log."""
    logs = [tmp_path_factory.mktemp("logs") / name for name in ("first.csv", "second.csv")]
    for seed, log in enumerate(logs):
        synthetic_logs.plain(np.random.default_rng(seed), 2000).to_csv(log, index=False)
    return quick_bundle(fit(logs[0], "state").model, budget=0.5), logs[1]


def means(result, policy="bundle"):
    return {name: figure.mean for name, figure in result.policies[policy].items()}


def test_figures_match_a_count_by_hand_and_an_unread_sensor_has_no_say(blink):
    result = replay(quick_bundle(BLINK, Timer((0,))), blink, policies=["all_sensors"])
    assert means(result) == pytest.approx(
        {
            "accuracy": 12 / 16,
            "log_loss": -(12 * math.log(0.9) + 4 * math.log(0.1)) / 16,
            "confidence": 0.9,
            "recall:lamp=0": 8 / 9,
            "recall:lamp=1": 4 / 7,
            "events_caught": 2 / 3,
            "delay": 0.5,
            "false_alarms": 1000 / 16,
            "cost": 1,
            "flagged": 0,
        }
    )
    assert result.reads["bundle"] == {"eye": 16}
    assert (means(result, "all_sensors")["accuracy"], means(result, "all_sensors")["cost"]) == (0, 2)


def test_a_sensor_is_shown_only_once_it_is_warm(blink):
    bundle = quick_bundle(BLINK.replace("[sensors.ear]", "warmup = 3\n[sensors.ear]"), Timer((0,)))
    assert replay(bundle, blink, policies=[]).reads["bundle"] == {"eye": 13}


def test_a_gap_is_predicted_across_and_a_control_applies_in_its_own_row(tmp_path):
    model = BLINK.replace("transition = [[0.5, 0.5], [0.5, 0.5]]", "initial = 1\ntransition = [[1, 0], [0.1, 0.9]]")
    model += "[controls.none]\nprobability = 0.5\n[controls.off]\nset = { lamp = 0 }\nsuccess = 0.5\n"
    rows = ["10:00:01,none", "10:00:02,off", "10:00:03,none", "10:00:05,none"]
    (tmp_path / "log.csv").write_text("time,control,lamp,eye,ear\n" + "".join(f"{row},1,,\n" for row in rows))
    chances = np.cumprod([0.9, 0.45, 0.9, 0.675 * 0.9])
    result = replay(quick_bundle(model), tmp_path / "log.csv", policies=[])
    assert means(result)["log_loss"] == pytest.approx(-np.log(chances).mean())


def test_the_interval_of_independent_errors_is_the_binomial_one(tmp_path):
    rng = np.random.default_rng(0)
    lamp = rng.integers(0, 2, 4000)
    columns = {"lamp": lamp, "eye": lamp ^ (rng.random(4000) < 0.2), "ear": lamp}
    synthetic_logs.timed(columns, "1s").to_csv(tmp_path / "log.csv", index=False)
    accuracy = replay(quick_bundle(BLINK, Timer((0,))), tmp_path / "log.csv", policies=[]).policies["bundle"][
        "accuracy"
    ]
    assert accuracy.ci95 == pytest.approx(1.96 * math.sqrt(0.2 * 0.8 / 4000), rel=0.2)


def test_it_says_so_when_nothing_beats_reading_nothing(blink):
    found = replay(quick_bundle(BLINK), blink, policies=["no_reads"]).recommendation  # `ear` always lies
    assert (found.verdict, found.policy, found.command) == ("do_not_deploy", "no_reads", None)


@few_episodes()
def test_the_printed_command_builds_exactly_the_policy_that_was_played(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "it's $(a) lamp.toml").write_text(BLINK.replace("0.5, 0.5], [0.5, 0.5", "0.9, 0.1], [0.1, 0.9"))
    bundle = train("it's $(a) lamp.toml", Settings(policy="round_robin", budget=0.5, effort=0.01))
    played = make_entries(bundle.contents, ["best_fixed"], 3, progress=False)["best_fixed"]
    _, *words = shlex.split(export_command(bundle, "best_fixed", 3))
    assert call_cli(*words, "--effort", 0.01, cwd=tmp_path).returncode == 0
    built = Bundle.load(words[words.index("-o") + 1]).contents
    assert Baseline(built.policy, built.choices) == played


def test_labels_given_as_a_few_moments_are_too_few_events_to_tell(plain, tmp_path):
    bundle, log = plain
    frame = pd.read_csv(log)
    moments = frame.loc[[5, 6, 300, 301, 302, 1500], ["time", "state"]]
    result = replay(bundle, frame.drop(columns="state"), labels=moments, labels_are="moments", policies=["no_reads"])
    assert (result.labelled_rows, result.recommendation.verdict) == (6, "too_few_events")


def test_an_alarm_that_is_always_on_is_scored_by_the_normal_time_in_it():
    model = BLINK + '[alarms.lit]\nvariable = "lamp"\nvalue = 1\nraise_at = 0.8\n'
    frame = pd.DataFrame({"lamp": [0] * 190 + [1] * 10, "eye": 1, "ear": 1})
    result = replay(quick_bundle(model), frame, policies=[])
    found = means(result)
    assert (found["alarms_missed:lit"], found["alarm_delay:lit"], found["false_alarms"]) == (0, 0, 5)
    assert found["false_alarm_time:lit"] > 0.98
    assert result.recommendation.verdict == "do_not_deploy"
    assert result.confusion == {"lamp": {"0": {"0": 0, "1": 190}, "1": {"0": 0, "1": 10}}}


def test_recordings_played_side_by_side_each_get_what_a_scheduler_alone_would(plain):
    priced = Greedy(Objective("entropy"), Pricing(0.01))  # or rounding would decide whether to read a useless sensor
    bundle, frame = quick_bundle(plain[0].model, priced, budget=0.3), pd.read_csv(plain[1])
    parts = [frame[:300], frame[300:420].drop(index=range(330, 360)), frame[500:530]]
    parts[0].loc[100:130, "good"] = np.nan
    tapes, expected = read_tapes(parts, bundle.model), []
    for tape in tapes:
        scheduler = Scheduler(bundle)
        for row, gap in enumerate(tape.gaps):
            if gap > 1:
                scheduler.age(gap - 1)
            posterior = scheduler.observe({name: tape.reading(name, row) for name in scheduler.choose()})
            expected.append([*posterior.marginal_vector, scheduler.cost, bool(posterior.flags)])
    played = TapePlayer(bundle, tapes)(Baseline(bundle.contents.policy, bundle.contents.choices))
    assert np.column_stack([played.marginals, played.costs, played.flagged()]) == pytest.approx(np.array(expected))
    assert played.flagged().any()


def test_a_long_log_played_in_windows_scores_as_it_does_whole(plain, monkeypatch):
    whole = means(replay(*plain, policies=[]))
    for name, rows in {"_LONGEST_WHOLE": 3, "_WINDOW": 1, "_LEAST_LEAD_IN": 300, "_READS_TO_SETTLE": 20}.items():
        monkeypatch.setattr(lanes, name, rows)
    result = replay(*plain, policies=[])
    windows = means(result)
    assert "played in windows" in result.notes[-1]
    assert [windows[key] for key in ("accuracy", "cost")] == pytest.approx(
        [whole["accuracy"], whole["cost"]], abs=0.015
    )


def test_a_window_settles_for_a_hundred_reads_after_its_bank_has_filled(plain):
    contents = plain[0].contents
    choices = replace(contents.choices, budget=1 / 512, bank=20_000)
    assert lanes.lead_in(contents.model, choices) == 20_000 + 100 * 512


def test_assets_share_one_budget_while_they_have_rows(plain):
    bundle, frame = plain[0], pd.read_csv(plain[1])
    spans = {"early": (0, 150), "late": (100, 400), "whole": (0, 400)}
    parts = [
        frame[600 * at :][: end - start].assign(time=frame.time[start:end].to_numpy(), pump=name)
        for at, (name, (start, end)) in enumerate(spans.items())
    ]
    result = replay(bundle, pd.concat(parts), asset="pump", policies=["round_robin"])
    assert (result.recordings, means(result)["flagged"]) == (3, 0)
    assert means(result, "round_robin")["cost"] == pytest.approx(0.5, abs=0.01)
    assert means(result)["cost"] <= 0.5
    assert means(result)["accuracy"] > means(result, "round_robin")["accuracy"] > 0.8


def test_classifiers_read_on_a_timer_at_the_same_cost_and_hold_their_answer():
    lamp = np.arange(400) // 10 % 2
    frame = pd.DataFrame({"lamp": lamp, "eye": lamp, "ear": 0})
    result = replay(quick_bundle(BLINK, budget=0.2), frame, training=frame.copy(), policies=["no_reads"])
    assert (result.reads["decision_tree"], result.reads["logistic"]) == ({"eye": 80}, {"eye": 40, "ear": 40})
    # The tree reads in the third of every five steps, and the other in the fifth of every ten.
    assert means(result, "decision_tree")["accuracy"] == pytest.approx(0.8, abs=0.01)
    assert means(result, "logistic")["accuracy"] == pytest.approx(0.6, abs=0.011)
    assert (result.recommendation.verdict, result.leading[0]) == ("do_not_deploy", "bundle")


def test_classifiers_never_learn_from_rows_that_are_replayed(plain):
    told = []
    replay(*plain, training=plain[1], since="2026-03-14 04:00", policies=[], tell=told.append)
    assert ["560 steps" in told[0], "1,440 steps" in told[1]] == [True, True]
    with pytest.raises(InputError, match="also replayed"):
        replay(*plain, training=plain[1], policies=[])


@pytest.mark.parametrize("fault", ["dead", "out_of_range", "stuck", "stuck:good=2.9@50"])
def test_an_injected_fault_is_flagged_and_confidence_falls(fault, plain):
    result = replay(*plain, policies=[], faults=[fault])
    (found,) = result.detections
    assert (found.sensor, found.flagged_in) == ("good", 1)
    assert found.median_delay < 60
    assert found.confidence < 0.7 < 0.9 < found.confidence_without_fault
    assert means(result, "bundle_without_fault")["flagged"] == 0
    assert means(result)["cost"] <= 0.5


def test_names_stay_text_in_the_page(blink, tmp_path):
    name = "<b>$ear$"
    blink.write_text(blink.read_text().replace("ear", name))
    replay(quick_bundle(BLINK.replace("ear", f'"{name}"')), blink, policies=[], report=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "&lt;b&gt;$ear$" in page
    assert "<b>" not in page


def test_a_page_replaces_only_a_page_of_ours_unless_forced(blink, tmp_path):
    (tmp_path / "page.html").write_text("<p>mine</p>")
    with pytest.raises(InputError, match="--force"):
        replay(quick_bundle(BLINK), blink, policies=[], report=tmp_path / "page.html")
    replay(quick_bundle(BLINK), blink, policies=[], report=tmp_path / "page.html", force=True)
    check_page_path(tmp_path / "page.html")
    assert "Confusion matrix" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        ("lamp,eye\n0,0\n", {}, "no readings of the sensor 'ear'"),
        ("lamp,eye,ear\n0,0,0\n2,0,0\n", {}, "line 3: unknown value of lamp"),
        ("lamp,eye,ear\n0,0,0\n", {"faults": ["stuck:nose"]}, "unknown sensor 'nose'"),
        ("lamp,eye,ear\n0,0,0\n", {"faults": ["melted"]}, "unknown fault"),
        ("lamp,eye,ear\n0,0,0\n", {"policies": ["best"]}, "unknown policy"),
        ("lamp,eye,ear\n0,0,0\n", {"report": "log.csv"}, "must end in .html"),
    ],
)
def test_bad_input_is_refused(log, options, message, tmp_path):
    (tmp_path / "log.csv").write_text(log)
    with pytest.raises(InputError, match=message):
        replay(quick_bundle(BLINK), tmp_path / "log.csv", **options)


def test_occupancy_is_tracked_on_a_budget_with_no_false_flags():
    folder = shared("data/occupancy")
    model = fit(folder / "datatraining.txt", "Occupancy", ignore="HumidityRatio").model
    bundle = train(model, Settings(policy="greedy", budget=0.15, effort=0.01))
    result = replay(bundle, sorted(folder.glob("datatest*.txt")), policies=[])
    assert means(result)["accuracy"] >= 0.975
    assert means(result)["cost"] <= 0.15
    assert means(result, "bundle")["flagged"] <= 0.02


def test_gaps_neither_earn_budget_nor_cost_a_timer_its_turn(tmp_path):
    rows = [f"{4 * row + (row % 10 < 5) * row % 2 + 100 * (row // 10)},{row // 7 % 2},0,0\n" for row in range(200)]
    (tmp_path / "log.csv").write_text("time_s,lamp,eye,ear\n" + "".join(rows))
    result = replay(quick_bundle(BLINK, budget=0.25), tmp_path / "log.csv", policies=["timer"])
    assert [means(result, name)["cost"] for name in ("bundle", "timer")] == pytest.approx([0.25, 0.25], abs=0.006)


def test_a_sensor_logged_in_every_tenth_row_is_not_dead_and_each_value_counts_once(tmp_path):
    rows = [f"1,{'' if row % 10 else 1},0\n" for row in range(200)]
    (tmp_path / "log.csv").write_text("lamp,eye,ear\n" + "".join(rows))
    bundle = quick_bundle(BLINK, Timer((0,)))
    found = means(replay(bundle, tmp_path / "log.csv", policies=[]))
    assert (found["flagged"], found["confidence"]) == (0, pytest.approx(0.1 * 0.9 + 0.9 * 0.5))
    assert replay(bundle, tmp_path / "log.csv", policies=[], faults=["dead:eye"]).detections[0].flagged_in == 1


def test_an_alarms_delays_have_a_mean_and_a_95th_percentile():
    model = BLINK + '[alarms.lit]\nvariable = "lamp"\nvalue = 1\nraise_at = 0.8\n'
    delays, lamp = np.array([0, 1, 2, 3, 14]), np.tile(np.repeat([0, 1], 30), 5)
    seen = lamp * (np.arange(300) % 60 >= 30 + np.repeat(delays, 60))
    prompt, late = (
        means(replay(quick_bundle(model), pd.DataFrame({"lamp": lamp, "eye": each, "ear": each}), policies=[]))
        for each in (lamp, seen)
    )
    assert late["alarm_delay:lit"] - prompt["alarm_delay:lit"] == pytest.approx(delays.mean())
    assert late["alarm_delay_95:lit"] - prompt["alarm_delay_95:lit"] == pytest.approx(np.quantile(delays, 0.95))
