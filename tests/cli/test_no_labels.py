import json
import shlex
import signal

import numpy as np
import pytest

import machines
from edgesched import Scheduler
from edgesched_train.replay import replay
from few_episodes import few_episodes
from gateway_rig import logged, started, wait_until
from support import call_cli, quick_bundle, run_cli

# Time passes by reads, so that the story is the same however fast the machine is.
DRIVERS = """
import itertools, os
import numpy as np

rng, reads = np.random.default_rng(0), itertools.count(int(os.environ.get("FIRST_READ", 0)))

def read(means, sd, drift):
    now = next(reads)
    state = 1 if now >= 700 else (0, 0, 2, 0, 1)[now // 30 % 5]
    noise = next(each for each in iter(rng.normal, None) if abs(each) < 2.2)  # no freak reading clears the alarm
    return means[state] + drift * (now >= 200) + sd * noise

def flow():
    return read((30, 25, 18), 1, -1.8)

def current():
    return read((6, 7, 4), 0.3, 0)
"""
CONFIG = """
bundle = "pump.msgpack"
[sensors.flow]
python = "drivers:flow"
[sensors.current]
python = "drivers:current"
"""


@few_episodes()
def test_run_drift_check_update_train_and_reload_keep_a_raised_alarm(tmp_path, monkeypatch):
    def edgesched(*words, status=0):
        done = (run_cli if words[0] == "run" else call_cli)(*words, cwd=tmp_path)
        assert done.returncode == status, done.stderr
        return done.stdout

    model = machines.PUMP.replace("warmup = 1", "").replace("cost = 2.5", "cost = 1").replace("at_least = 0", "")
    for name, text in {"pump.toml": model, "drivers.py": DRIVERS, "gateway.toml": CONFIG}.items():
        (tmp_path / name).write_text(text)
    gateway, logs = ["run", "--config", "gateway.toml", "--log", "logs", "--period"], tmp_path / "logs"
    edgesched("train", "pump.toml", "-o", "pump.msgpack", "--policy", "round_robin", "--effort", 0.05)
    edgesched(*gateway, 0, "--steps", 800)
    raised_at = len(logged(logs)) - 1

    found = json.loads(edgesched("check", "pump.msgpack", "logs", "--json", status=1))
    assert (found["misfits"], [each["name"] for each in found["alarms"]]) == (["flow"], ["clog"])
    update, train = (shlex.split(each)[1:] for each in found["next_steps"][1:])
    assert "offset in every state" in edgesched(*update)
    assert "# the dashboard relies on this order" in (tmp_path / "pump.toml").read_text()

    bundle, old = tmp_path / "pump.msgpack", (tmp_path / "pump.msgpack").read_bytes()
    edgesched(*train, "--effort", 0.05)
    new = bundle.rename(tmp_path / "new.msgpack")
    bundle.write_bytes(old)

    def steps_in(number):
        return sum(each.read_bytes().count(b"\n") for each in logs.glob(f"*0{number}.jsonl"))

    monkeypatch.setenv("FIRST_READ", "800")
    with started(*gateway, 0, cwd=tmp_path) as running:
        wait_until(lambda: steps_in(2) > 10)
        new.rename(bundle)
        running.send_signal(signal.SIGHUP)
        wait_until(lambda: steps_in(3) > 300)
        running.send_signal(signal.SIGTERM)
        assert running.wait(60) == 0
    assert any("reloaded" in each.get("flags", ()) for each in logged(logs))
    assert all(each.get("alarms") == ["clog"] for each in logged(logs)[raised_at:])
    assert "The model still fits." in edgesched("check", "pump.msgpack", next(logs.glob("*03.jsonl*")))

    figures = json.loads(edgesched("replay", "pump.msgpack", next(logs.glob("*03.jsonl*")), "--json"))["policies"]
    assert figures["bundle"]["time_in_alarm"]["mean"] > 0.9


def test_replay_without_labels_counts_what_a_scheduler_would_raise(tmp_path):
    rng = np.random.default_rng(0)
    log, bundle = machines.pump_log(rng, machines.path(rng, 1440), read=None), quick_bundle(machines.PUMP, budget=0.5)
    scheduler, raised = Scheduler(bundle), []
    for row in log.to_dict("records"):
        scheduler.choose()
        raised.append(bool(scheduler.observe({name: row[name] for name in scheduler.ready}).alarms))
    result = replay(bundle, log, policies=["no_reads"], report=tmp_path / "page.html")
    own = result.policies["bundle"]
    assert own["alarms_a_day:clog"].mean == pytest.approx(np.count_nonzero(np.diff(raised, prepend=0) > 0))
    assert own["time_in_alarm"].mean == pytest.approx(np.mean(raised))
    assert result.policies["no_reads"]["agreement"].mean < own["agreement"].mean < 1
    assert result.policies["all_sensors"]["agreement"].mean == 1
    assert "alarms a day" in (tmp_path / "page.html").read_text()


def test_fit_prints_what_is_normal_and_what_each_state_reads(tmp_path):
    rng = np.random.default_rng(1)
    machines.pump_log(rng, machines.path(rng, 1000), read=None).to_csv(tmp_path / "log.csv", index=False)
    healthy = call_cli("fit", "log.csv", "--healthy", "--false-alarms", "2/year", "-o", "healthy.toml", cwd=tmp_path)
    assert "2/year accepted" in healthy.stdout, healthy.stderr
    states = call_cli("fit", "log.csv", "--states", 3, "-o", "states.toml", cwd=tmp_path)
    flows = next(line for line in states.stdout.splitlines() if line.startswith("flow")).split()[1::3]
    assert sorted(map(float, flows)) == pytest.approx([18, 25, 30], abs=0.3)
