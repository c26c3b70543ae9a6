import subprocess
import sys

import numpy as np
import pytest

from edgesched import InputError, Scheduler
from edgesched_models import load_model
from edgesched_sim.in_process import SimulatedLink
from support import quick_bundle


def play(scheduler, steps, seed=0):
    link, trace = SimulatedLink(scheduler.model, seed), []
    control = link.open()
    for step in range(1, steps + 1):
        sensors = scheduler.choose(control)
        reply = link.exchange(step, sensors)
        control = reply.control
        trace.append((sensors, scheduler.observe(reply.readings).entropy))
    return trace


def test_first_step_of_bag10_follows_equation_31():
    scheduler = Scheduler.load("bag10.msgpack")
    assert len(scheduler.choose(control="repair_3")) == 1
    marginals = scheduler.observe({"node_1": 0}).marginals
    assert marginals["node_3"][1] == pytest.approx(0.6 * 0.5)
    assert marginals["node_1"][1] == pytest.approx(0.65 * 0.3 / (0.65 * 0.3 + 0.35))


def test_reset_repeats_a_run():
    scheduler = Scheduler.load("bag10")
    first = play(scheduler, 30)
    scheduler.reset()
    assert play(scheduler, 30) == first


def test_posterior_does_not_change_when_the_scheduler_moves_on():
    kept, fresh = (Scheduler.load("cellcycle10") for _ in range(2))
    posteriors = [each.observe({each.choose()[0]: 1}) for each in (kept, fresh)]
    expected = posteriors[1].joint
    kept.observe({"Rb": 1, "p27": 0})
    play(kept, 3)
    assert np.array_equal(posteriors[0].joint, expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.choose("repair_33"), "Did you mean 'repair_3'"),
        (lambda s: s.observe({"node_1": 1, "Node_4": 1}), "Did you mean 'node_4'"),
        (lambda s: s.skip(-1), "0 or more"),
        (lambda s: s.skip(1.5), "whole number"),
    ],
)
def test_bad_call_names_the_cause_and_changes_nothing(call, message):
    scheduler = Scheduler.load("bag10")
    play(scheduler, 2)
    before = scheduler.observe({}).joint
    with pytest.raises(InputError, match=message):
        call(scheduler)
    assert scheduler.step == 2
    assert np.array_equal(scheduler.observe({}).joint, before)


@pytest.mark.parametrize("reading", [1, 1.0, True, np.int64(1), np.float32(1)])
def test_any_kind_of_number_is_the_same_reading(reading):
    scheduler = Scheduler.load("bag10")
    scheduler.choose()
    assert scheduler.observe({"node_1": reading}).marginals["node_1"][1] == pytest.approx(1)


def test_restored_snapshot_carries_on_with_the_same_belief_and_balance():
    bundle = quick_bundle("station", budget=150)
    first, second = Scheduler(bundle), Scheduler(bundle)
    play(first, 40)
    second.restore(first.snapshot())
    assert (second.step, second.balance) == (40, first.balance)
    assert np.array_equal(second.observe({}).joint, first.observe({}).joint)
    with pytest.raises(InputError, match="another model"):
        Scheduler.load("bag10").restore(first.snapshot())


def test_file_that_exists_wins_and_only_a_bare_name_means_a_built_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="no such file"):
        Scheduler.load("./bag10.msgpack")
    (tmp_path / "bag10.msgpack").write_bytes(quick_bundle("cellcycle10").contents.to_bytes())
    assert Scheduler.load("bag10.msgpack").model.name == "cellcycle10"


@pytest.mark.parametrize("name", ["bag10", "cellcycle10", "station"])
def test_built_in_bundle_is_small_and_holds_a_network_for_its_model_file(name):
    contents, model = Scheduler.load(name).bundle.contents, load_model(name)
    assert len(contents.to_bytes()) <= 300_000
    assert contents.training["algorithm"] == "expected"
    for ours, theirs in zip(contents.model.variables, model.variables, strict=True):
        assert np.array_equal(ours.table, theirs.table)
    assert contents.model.schedule == model.schedule


def test_scheduler_turns_telemetry_off_and_imports_no_workstation_library():
    script = (
        "import os, sys; os.environ.pop('ORT_DISABLE_TELEMETRY'); import edgesched;"
        "assert 'onnxruntime' not in sys.modules; edgesched.Scheduler.load('bag10').choose();"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], sorted({'torch', 'onnx', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1 []\n"
