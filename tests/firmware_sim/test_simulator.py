import json
import os
import signal
import sys
import threading

import numpy as np
import pytest

from edgesched.errors import InputError
from edgesched.links.base import Delivery
from edgesched_models import load_model
from edgesched_sim.faults import Faults
from edgesched_sim.in_process import SimulatedLink
from edgesched_sim.recorded import RecordedWorld
from edgesched_sim.scoring import score
from edgesched_sim.simulator import Simulator
from edgesched_sim.world import ModelWorld
from gateway_rig import started
from link_rigs import AWKWARD, FLOW, HEAT, SLOW, link_to, model_with, node, samples
from support import run_cli


def test_the_world_moves_by_its_table_and_each_control_governs_the_next_move():
    world, truths = ModelWorld(model_with("a"), seed=1), []
    steered = ModelWorld(AWKWARD, seed=1)
    for _ in range(3000):
        control = steered.control
        steered.advance()
        assert steered.truth["x"] == (control != "?")
        world.advance()
        truths.append(world.truth["x"])
    assert np.abs(np.diff(truths)).mean() == pytest.approx(0.1, abs=0.02)


def test_the_truth_at_a_step_depends_on_neither_gaps_nor_reads_nor_the_link(tmp_path):
    model = load_model("cellcycle10")
    in_process = SimulatedLink(model, seed=1)
    truths = {step: in_process.exchange(step, ["Rb"]).truth for step in range(1, 701)}
    with node(tmp_path, model) as sim:
        for steps in [(1, 2, 300), (600, 699), (1,)]:  # restarted gateways: one carries on, and one starts again
            with link_to(sim.port, model) as link:
                link.open()
                assert all(link.exchange(step, ["CycD"]).readings for step in steps)
    assert [sample["truth"] for sample in samples(tmp_path)] == [truths[step] for step in (1, 2, 300, 600, 699, 700)]


def test_a_gateway_that_has_run_for_years_is_answered(tmp_path):
    with node(tmp_path) as sim, link_to(sim.port, timeout=20) as link:
        link.open()
        assert all(link.exchange(2**32 + step, [HEAT]).readings for step in (-2, -1, 0, 1))


def test_a_missed_step_restarts_a_warm_up_in_process():
    link = SimulatedLink(AWKWARD, seed=1)
    assert [len(link.exchange(step, [SLOW]).readings) for step in (1, 2, 3, 5, 6, 7)] == [0, 0, 1, 0, 0, 1]


def test_stuck_and_dead_sensors(tmp_path):
    with (
        node(tmp_path, fault=(f"stuck:{HEAT}", f"stuck:{FLOW}=a b", f"dead:{SLOW}")) as sim,
        link_to(sim.port) as link,
    ):
        link.open()
        replies = [link.exchange(step, [FLOW, HEAT, SLOW]) for step in range(1, 9)]
    assert all(reply.readings == {FLOW: "a b", HEAT: replies[0].readings[HEAT]} for reply in replies)
    assert replies[-1].flags == ("fault:slow",)


def test_a_node_that_drops_everything_never_samples(tmp_path):
    with node(tmp_path, drop=1) as sim, link_to(sim.port) as link:
        assert link.exchange(1, [HEAT]).delivery is Delivery.CLOSED
    assert samples(tmp_path) == []


@pytest.mark.parametrize(
    "faults",
    [
        {"corrupt": 1.5},
        {"drop": float("nan")},
        {"reset_every": -1},
        {"fault": ("stuck:slo=1",)},
        {"fault": ("dead:x",)},
    ],
)
def test_bad_faults_are_refused_before_anything_is_made(tmp_path, faults):
    with pytest.raises(InputError, match=f"^--{next(iter(faults)).replace('_', '-')}"):
        node(tmp_path, **faults)
    assert not list(tmp_path.iterdir())


def test_the_link_replaces_only_a_stale_simulators_link(tmp_path):
    (tmp_path / "file").write_text("kept")
    (tmp_path / "by-id").symlink_to("../../ttyUSB0")
    for name in ("file", "by-id"):
        with pytest.raises(InputError, match="another path"):
            Simulator(AWKWARD, link=tmp_path / name)
    assert (tmp_path / "file").read_text() == "kept"
    (tmp_path / "port").symlink_to("/dev/pts/99999")
    with node(tmp_path):
        assert (tmp_path / "port").exists()
    assert not os.path.lexists(tmp_path / "port")


def test_a_csv_log_is_played_back_with_its_gaps_controls_and_labels(tmp_path):
    (tmp_path / "log.csv").write_text(
        f"time;{FLOW};{HEAT};Slow;x;control\n"
        "2024-03-01 10:00:00;A B;21,5;1;0;?\n"
        "2024-03-01 10:00:01;1;;2;1;open *valve*\n"
        "2024-03-01 10:00:02;100%;-3;3;1;?\n"
        "2024-03-01 10:00:04;?;4;4;0;?\n"
    )
    world = RecordedWorld(AWKWARD, tmp_path / "log.csv")
    simulator = Simulator(AWKWARD, log=tmp_path / "node.jsonl", world=world, faults=Faults())
    with simulator.in_background(), link_to(simulator.port) as link:
        assert link.open() == "?"
        replies = [link.exchange(step, [FLOW, HEAT]) for step in range(1, 7)]
    expected = [{FLOW: "a b", HEAT: 21.5}, {FLOW: 1}, {FLOW: "100%", HEAT: -3}, {}, {FLOW: "?", HEAT: 4}, {}]
    assert [reply.readings for reply in replies] == expected
    assert [reply.control for reply in replies] == ["open *valve*", "?", None, "?", None, None]
    assert [sample["truth"].get("x") for sample in samples(tmp_path)] == [0, 1, 1, None, 0]
    assert simulator.ending.endswith("ends at step 5.")


def test_sim_then_run_works_from_the_first_step(tmp_path):
    with started("sim", "--bundle", "bag10", "--link", "port", "--log", "node.jsonl", "--seed", 1, cwd=tmp_path) as sim:
        assert "built-in bag10.msgpack" in sim.stderr.readline()
        run_cli("run", "--bundle", "bag10", "--port", "port", "--period", 0, "--steps", 200, cwd=tmp_path)
        sim.terminate()
        sim.wait(60)
        assert "Served 200 steps" in sim.stderr.read()
    result = score(tmp_path / "edgesched-logs", tmp_path / "node.jsonl")
    assert (result.readings, result.wrong_readings, result.sampled_twice, result.unanswered) == (200, 0, 0, 0)
    assert result.accuracy > 0.85
    assert (sim.returncode, os.path.lexists(tmp_path / "port")) == (0, False)

    lines = samples(tmp_path)
    lines[5]["readings"] = {}
    (tmp_path / "node.jsonl").write_text("".join(json.dumps(line) + "\n" for line in [*lines, lines[0]]))
    result = score(tmp_path / "edgesched-logs", tmp_path / "node.jsonl")
    assert (result.wrong_readings, result.sampled_twice) == (1, 1)


def test_the_demo_starts_both_ends_and_scores_them(tmp_path):
    result = run_cli("sim", "--demo", "--steps", 30, "--period", 0, "--corrupt", 0.1, cwd=tmp_path)
    assert (result.returncode, "SIMULATED" in result.stderr) == (0, True)
    assert "0 of 30 readings were wrong" in result.stdout


def test_closing_its_terminal_removes_the_simulators_link(tmp_path):
    with started("sim", "--bundle", "bag10", "--link", tmp_path / "port") as sim:
        assert "A simulated node is on" in sim.stderr.readline()
        sim.send_signal(signal.SIGHUP)
        assert (sim.wait(60), list(tmp_path.iterdir())) == (0, [])


def test_a_second_signal_during_the_first_cannot_deadlock_the_simulator(tmp_path):
    simulator = Simulator(AWKWARD, link=tmp_path / "port")

    def interrupted():
        sys.setprofile(lambda *_: simulator.stop())  # as a handler might, between any two calls
        simulator.stop()
        simulator.serve()

    thread = threading.Thread(target=interrupted, daemon=True)
    thread.start()
    thread.join(30)
    assert (thread.is_alive(), list(tmp_path.iterdir())) == (False, [])
