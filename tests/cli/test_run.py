import json
import os
import re
import shlex
import signal
import subprocess
import sys

import numpy as np
import pytest

from edgesched import Scheduler
from edgesched.gateway import Settings, run
from edgesched.logs import read_log
from edgesched_cli.live_view import frame
from edgesched_sim.in_process import SimulatedLink
from gateway_rig import logged, pump, started, wait_until
from support import EDGESCHED, quick_bundle, require_program, run_cli


def test_main_job_says_it_simulates_logs_1000_steps_and_opens_no_socket(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name not in ("CI", "ORT_DISABLE_TELEMETRY")}
    strace = [require_program("strace"), "-f", "--seccomp-bpf", "-e", "trace=socket,connect,execve", "-o", "trace"]
    command = [*strace, *EDGESCHED, "run", "--bundle", "bag10.msgpack"]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
    assert re.search("built-in bag10.*filter exact.*SIMULATED", result.stderr, re.DOTALL)
    steps = logged(tmp_path / "edgesched-logs")
    assert f"{np.mean([each['entropy'] for each in steps]):.3f} nats" in result.stdout
    assert [each["step"] for each in steps] == list(range(1, 1001))
    assert [path.name for path in (tmp_path / "edgesched-logs").iterdir()] == ["edgesched-00000001.jsonl"]
    assert "execve(" in (tmp_path / "trace").read_text()
    assert "socket(" not in (tmp_path / "trace").read_text()


def test_stdout_log_replays_through_the_scheduler_to_the_same_joint():
    result = run_cli("run", "--bundle", "bag10", "--steps", 30, "--seed", 2, "--log", "-", "--log-joint")
    first, *steps = map(json.loads, result.stdout.splitlines())
    scheduler = Scheduler.load("bag10")
    assert (first["header"]["source"], first["header"]["bundle_sha256"]) == ("simulated", scheduler.bundle.sha256)
    assert len(steps) == 30
    for step in steps:
        assert scheduler.choose(step["control"]) == step["sensors"]
        posterior = scheduler.observe(step["readings"])
        assert step["joint"] == pytest.approx(posterior.joint, abs=1e-15)
        assert step["map_state"] == posterior.map_state


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_signal_ends_a_long_wait_with_a_summary_and_sighup_does_not(tmp_path, ending):
    with started("run", "--bundle", "bag10", "--period", 3600, "--log", tmp_path, "--json") as gateway:
        wait_until(lambda: list(tmp_path.glob("*.jsonl")))
        gateway.send_signal(signal.SIGHUP)
        assert any("has not changed" in line for line in gateway.stderr)
        gateway.send_signal(ending)
        assert gateway.wait(60) == 0
        assert json.load(gateway.stdout)["steps"] == len(logged(tmp_path)) == 1


def test_sighup_during_the_imports_does_not_kill_the_run(tmp_path):
    hang_up = "lambda event, about: event == 'import' and about[0] == 'numpy' and os.kill(os.getpid(), 1)"
    program = f"import os, sys; sys.addaudithook({hang_up}); from edgesched_cli.main import main; main()"
    subprocess.run(
        [sys.executable, "-c", program, "run", "--bundle", "bag10", "--steps", "3"], cwd=tmp_path, check=True
    )
    assert len(logged(tmp_path / "edgesched-logs")) == 3


@pytest.mark.parametrize("redirection", ["2>&-", ">&- 2>&-", ">/dev/full 2>&1"])
def test_closed_or_broken_streams_stop_nothing(tmp_path, redirection):
    command = f"{shlex.join(EDGESCHED)} run --bundle station --steps 20 --log . {redirection}"
    assert subprocess.run(command, shell=True, cwd=tmp_path, check=False).returncode == 0
    assert (len(logged(tmp_path)), read_log(tmp_path).torn_lines) == (20, 0)


def test_config_with_sensors_reads_them_and_is_never_called_simulated(tmp_path):
    (tmp_path / "pump.msgpack").write_bytes(pump().contents.to_bytes())
    (tmp_path / "value").write_text("1\n")
    (tmp_path / "run.toml").write_text(
        'bundle="pump.msgpack"\n[sensors.noise]\nfile="value"\n[sensors.heat]\nfile="value"'
    )
    result = run_cli("run", "--config", "run.toml", "--steps", 3, "--period", 0, cwd=tmp_path)
    assert ("simulat" in (result.stdout + result.stderr).lower(), "ALARM wear is raised" in result.stderr) == (
        False,
        True,
    )
    assert (tmp_path / "edgesched-logs/checkpoint.msgpack").exists()


def test_closed_pipe_ends_the_run_quietly():
    with started("run", "--bundle", "bag10", "--steps", 10**9, "--log", "-") as gateway:
        gateway.stdout.readline()
        gateway.stdout.close()
        assert gateway.wait(60) == 0
        assert "Traceback" not in gateway.stderr.read()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--period", "nan"], "--period is nan"),
        (["--modbus", "map.toml"], "--modbus needs --port"),
        (["--bundle", "pump.toml"], "needs `edgesched train` first"),
        (["--port", ""], "--port is empty"),
        (["--log", f"{__file__}/logs"], "is not a folder"),
    ],
)
def test_bad_option_gives_one_message_and_writes_nothing(tmp_path, options, message):
    result = run_cli("run", "--bundle", "bag10", *options, cwd=tmp_path)
    assert (result.returncode, len(result.stderr.splitlines()), list(tmp_path.iterdir())) == (2, 1, [])
    assert message in result.stderr


def test_live_view_fits_any_terminal_and_shows_or_counts_every_variable(tmp_path):
    variables = "".join(f"[variables.gene_{n}]\ntransition = [[0.9, 0.1], [0.1, 0.9]]\n" for n in range(60))
    model = f'name = "m"\n{variables}[sensors.s]\nwatches = ["gene_0"]\nlikelihood = [[0.9, 0.1], [0.1, 0.9]]\n'
    bundle = quick_bundle(model, method="particles", particles=100)
    totals = run(Settings(bundle, steps=1, log=tmp_path), SimulatedLink)
    for columns, rows in [(200, 70), (120, 24), (80, 24), (30, 8), (5, 2), (1, 1)]:
        lines = frame(totals, columns, rows)
        assert len(lines) <= max(rows - 1, 1)
        assert max(map(len, lines)) <= columns
        if rows >= 8:
            more = re.search(r"and (\d+) more", lines[-1])
            assert "".join(lines).count("gene_") + (int(more[1]) if more else 0) == 60


def test_live_view_shows_every_value_where_there_is_room(tmp_path):
    totals = run(Settings("station", steps=1, log=tmp_path), SimulatedLink)
    assert re.findall(r"air = (\w+)", "\n".join(frame(totals, 80, 24))) == ["clean", "hazy", "smoke"]


@pytest.mark.parametrize(
    "command",
    [("run", "--bundle", "bag10", "--metrics"), ("report", ".", "--csv"), ("sim", "--bundle", "bag10", "--log")],
)
def test_an_output_never_replaces_another_kind_of_file(command, tmp_path):
    (tmp_path / "site.msgpack").write_text("precious")
    result = run_cli(*command, "site.msgpack", cwd=tmp_path)
    assert (result.returncode, (tmp_path / "site.msgpack").read_text()) == (2, "precious")
    assert re.search("another kind of file|add --force", result.stderr)
