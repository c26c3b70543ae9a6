import socket
import subprocess
import sys

import pytest

from edgesched import InputError
from edgesched.gateway.config import load_settings
from gateway_rig import PUMP, FakeClock, by_hand, drive, pump, samples_in
from support import ROOT, require_program


def test_metrics_pass_promtool_whatever_the_names_and_hold_the_posterior(tmp_path):
    bundle = pump(PUMP.replace('"worn"', r'"w\"o\\rn é"'))
    drive(tmp_path, lambda *_: 1, 4, bundle, metrics=tmp_path / "m.prom")
    text = (tmp_path / "m.prom").read_text()
    check = subprocess.run([require_program("promtool"), "check", "metrics"], input=text, text=True, check=False)
    assert check.returncode == 0
    samples = samples_in(text)
    chance = samples[r'edgesched_probability{variable="state",value="w\"o\\rn é"}']
    assert chance == pytest.approx(by_hand([1] * 4))
    assert (samples["edgesched_steps_total"], samples['edgesched_alarm{alarm="wear"}']) == (4, 1)


def test_watchdog_is_pinged_between_steps_that_are_far_apart(tmp_path_factory, monkeypatch):
    folder, messages = tmp_path_factory.mktemp("sd"), []
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(folder / "s"))
        systemd.settimeout(10)
        monkeypatch.setenv("NOTIFY_SOCKET", str(folder / "s"))
        monkeypatch.setenv("WATCHDOG_USEC", "40000000")
        drive(folder, lambda *_: 0, 2, period=55, clock=FakeClock())
        while "STOPPING=1" not in messages:
            messages.append(systemd.recv(1000).decode().split("\n")[0])
    assert messages == ["READY=1", *["WATCHDOG=1"] * 6, "STOPPING=1"]


def test_unit_passes_systemd_analyze(tmp_path):
    unit = (ROOT / "deploy/edgesched.service").read_text().replace("/opt/edgesched/bin/edgesched", sys.executable)
    (tmp_path / "edgesched.service").write_text(unit)
    command = [require_program("systemd-analyze"), "verify", tmp_path / "edgesched.service"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, [line for line in result.stderr.splitlines() if "edgesched" in line]) == (0, [])


def test_sample_config_caps_the_logs_and_options_override_it():
    settings = load_settings(ROOT / "deploy/gateway.toml", port="/dev/ttyACM0", steps=None)
    assert (settings.port, settings.bundle) == ("/dev/ttyACM0", str(ROOT / "deploy/site.msgpack"))
    assert settings.log_limits.total_bytes == 4 * 10**9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "port is missing"),
        ('prot = "x"', "unknown key 'prot'"),
        ("simulate = true\nperiod = nan", "period is nan"),
        ('simulate = true\nlog = "a\\u0000b"', "log must be printable"),
        ('simulate = true\n[sensors.a]\nfile = "a"', "names real sensors"),
        ("simulate = true\nassets = 0", "assets is 0"),
        ("simulate = true\nassets = 999999999", "must be from 1 to 100000"),
        ("simulate = true\nassets = 1.5", "a count, a list of names"),
        ('simulate = true\nassets = ["a", 1]', "assets holds 1"),
        ('simulate = true\n[assets.a]\ncount = 2\n[assets.b]\nnames = ["a2"]', "2 assets named 'a2'"),
        ("simulate = true\n[assets.a]\nweight = 0", "assets.a.weight is 0"),
        ("simulate = true\n[mqtt]", "mqtt.url is missing"),
        ('simulate = true\n[mqtt]\npassword = "hunter2"', "Use password_file"),
    ],
)
def test_bad_config_names_the_file_and_the_place(tmp_path, text, message):
    (tmp_path / "run.toml").write_text(f'bundle = "bag10"\n{text}')
    with pytest.raises(InputError, match=rf"run\.toml.*{message}") as caught:
        load_settings(tmp_path / "run.toml")
    assert "hunter2" not in str(caught.value)
