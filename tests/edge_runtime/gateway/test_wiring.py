"""Whole runs from a config, as an integrator would make them."""

import json
import socket
import struct

import pytest

from edgesched import InputError
from edgesched.gateway import run
from edgesched.gateway.config import load_settings
from edgesched.logs import read_log
from edgesched.logs.assets import by_asset
from edgesched_models import load_model
from edgesched_sim.scoring import score
from edgesched_sim.simulator import Simulator
from modbus_rig import Line
from support import quick_bundle, run_cli

TANK = """
[variables.x]
transition = [[0.7, 0.3], [0.3, 0.7]]
[sensors]
sharp = { watches = ["x"], mean = [0, 10], sd = 1, valid = [-50, 50] }
vague = { watches = ["x"], mean = [0, 1], sd = 1 }
"""
PUMP_MAP = "bus = { baud = 115200, timeout = 2 }\n[sensors]\nvibration = { register = 0 }\nflow = { register = 1 }\n"
PUMPS = 'bundle = "pump"\n[assets.pump]\ncount = 12\nport = "port"\nmodbus = "map.toml"\nunit = 21\n'


def configure(folder, text, model=TANK):
    (folder / "tank.msgpack").write_bytes(quick_bundle(model).contents.to_bytes())
    (folder / "gateway.toml").write_text(text if text.startswith("bundle") else f'bundle = "tank.msgpack"\n{text}')
    return folder / "gateway.toml"


def run_config(config, notes=None, **options):
    settings = load_settings(config, log=config.parent / "logs", **{"period": 0} | options)
    totals = run(settings, notify=([] if notes is None else notes).append)
    return totals, [(asset, entry) for asset, _, entry in by_asset(read_log(config.parent / "logs"))]


def test_sensors_on_the_gateway_are_real_and_open_no_socket(tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "__init__", lambda *_, **__: pytest.fail("a socket was opened"))
    (tmp_path / "sharp").write_text("9500\n")
    config = configure(tmp_path, '[sensors.sharp]\nfile = "sharp"\nscale = 0.001\n[sensors.vague]\ncommand = ["false"]')
    notes = []
    _, entries = run_config(config, notes, steps=3)
    assert [entry["readings"] for _, entry in entries] == [{"sharp": 9.5}] * 3
    assert "SIMULATED" not in "".join(notes)


def test_a_port_that_is_down_blames_no_sensor_and_does_not_starve_another(tmp_path, monkeypatch):
    monkeypatch.setattr("edgesched.links.serial.link.START_SECONDS", 0)
    _, entries = run_config(configure(tmp_path, 'port = "absent"\n[sensors.vague]\ncommand = ["echo", "1"]'), steps=60)
    assert sum(entry["readings"] == {"vague": 1} for _, entry in entries) >= 50
    assert {flag for _, entry in entries for flag in entry["flags"]} <= {
        "link_down",
        "no_reply",
        "misfit:vague",
        "degraded",
    }
    assert any(entry["sensors"] == ["sharp"] for _, entry in entries[30:])


def test_twelve_pumps_share_a_bus_and_the_dead_one_alone_is_blamed(tmp_path):
    (tmp_path / "map.toml").write_text(PUMP_MAP.replace("timeout = 2", "timeout = 0.2"))
    units = {20 + number: {0: 2, 1: 20 + number} for number in range(1, 13) if number != 5}
    with Line(tmp_path / "port", units).serving():
        _, entries = run_config(configure(tmp_path, PUMPS), steps=25, budget=12)
    flows = {(asset, entry["readings"]["flow"]) for asset, entry in entries if "flow" in entry["readings"]}
    assert {asset for asset, entry in entries if entry["readings"]} == {f"pump{unit - 20}" for unit in units}
    assert flows <= {(f"pump{unit - 20}", unit) for unit in units}
    assert {asset for asset, entry in entries if any(each.startswith("dead:") for each in entry["flags"])} == {"pump5"}


def test_a_budget_in_bus_time_pays_for_the_reads_that_fit_in_it(tmp_path):
    (tmp_path / "map.toml").write_text(PUMP_MAP.replace("timeout = 2", "timeout = 2, pause = 0.02"))
    with Line(tmp_path / "port", {20 + number: {0: 2, 1: 30} for number in range(1, 13)}).serving() as line:
        run_config(configure(tmp_path, PUMPS + 'bus_time = "70ms"'), steps=30)
    assert 30 * 0.5 < len(line.requests) <= 30 * 0.07 / 0.02


def test_one_node_serves_many_assets_and_each_asset_may_have_its_own(tmp_path):
    pump, names = load_model("pump"), ["a1", "a2", "a3"]
    config = (
        'bundle = "pump"\n[assets.a]\ncount = 3\nport = "a"\n[assets.b]\ncount = 2\nport = "{asset}"\ndevice_id = "{n}"'
    )
    with (
        Simulator(pump, link=tmp_path / "a", log=tmp_path / "a.jsonl", assets=names).in_background(),
        Simulator(pump, link=tmp_path / "b1", device_id="1").in_background(),
        Simulator(pump, link=tmp_path / "b2", device_id="2").in_background(),
    ):
        _, entries = run_config(configure(tmp_path, config), steps=30, budget=5)
    result = score(tmp_path / "logs", tmp_path / "a.jsonl")
    assert {asset for asset, entry in entries if entry["readings"]} == {*names, "b1", "b2"}
    assert result.wrong_readings == sum(len(entry["readings"]) for asset, entry in entries if asset not in names)


def test_a_passive_sensor_on_a_node_is_believed_in_every_step_at_no_cost(tmp_path):
    text = TANK + '[schedule]\npassive = ["vague"]'
    with Simulator(quick_bundle(text).model, link=tmp_path / "port").in_background():
        _, entries = run_config(configure(tmp_path, 'port = "port"', text), steps=5)
    assert [(set(entry["readings"]), entry["sensors"], entry["cost"]) for _, entry in entries] == [
        ({"sharp", "vague"}, ["sharp"], 1)
    ] * 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[sensors.sharp]\nfile = "a"', "sensors has no table for 'vague'"),
        ('[links.a]\nport = "a"\n[links.b]\nport = "b"', "links.b.port has no sensor left"),
        ('[links.a]\nport = "a"\nsensors = ["shrap"]', "unknown sensor 'shrap'"),
        ('[links.a]\nprot = "a"', "unknown key 'prot'"),
        ('timeout = 5\n[sensors.sharp]\nfile = "a"', "timeout needs a `port` beside it"),
        ('port = "a"\nunit = 3', "unit needs `modbus`"),
        (PUMPS.replace("unit = 21", ""), "sensors.vibration.unit is missing"),
        (PUMPS.replace("21", "250"), "counts up to 256 for pump7"),
        (PUMPS.replace("21", "[1, 2]"), "lists 2, for 12 assets"),
        (PUMPS.replace("21", str([1] * 12)), "pump2 the very registers of pump1"),
        (PUMPS + 'bus_time = "120%"', "bus_time is '120%'"),
    ],
)
def test_bad_wiring_is_refused_with_its_place(tmp_path, text, message):
    (tmp_path / "map.toml").write_text(PUMP_MAP)
    with pytest.raises(InputError, match=message):
        run_config(configure(tmp_path, text), steps=1)


def test_an_exclusion_that_two_links_would_have_to_keep_is_refused(tmp_path):
    text = 'port = "a"\n[sensors.vague]\nfile = "b"\npower_on = ["true"]\npower_off = ["true"]'
    with pytest.raises(InputError, match="one link must switch them both"):
        run_config(configure(tmp_path, text, TANK + '[schedule]\nexclusive = [["sharp", "vague"]]'), steps=1)


def test_conform_tries_each_sensor_once_and_says_what_to_mend(tmp_path):
    (tmp_path / "map.toml").write_text('bus.timeout = 5\nsensors.vague = { unit = 1, register = 0, type = "float32" }')
    text = 'port = "port"\nmodbus = "map.toml"\n[sensors.sharp]\ncommand = ["echo", "9500"]'
    with Line(tmp_path / "port", {1: dict(enumerate(struct.unpack(">2H", struct.pack(">f", 0.7))))}).serving() as line:
        result = run_cli("conform", "--config", configure(tmp_path, text), "--json")
    vague, sharp = json.loads(result.stdout)["sensors"]
    assert (result.returncode, len(line.requests), vague["reading"], vague["problem"]) == (1, 1, 0.7, None)
    assert (sharp["reading"], "`scale`" in sharp["problem"], sharp["seconds"] > 0) == (9500, True, True)


@pytest.mark.parametrize(
    ("line", "ending"), [('port =\xa0"a"', r"""is 'port =\xa0"a"'."""), ("password = hunter2", "column 12).")]
)
def test_line_that_is_not_toml_is_shown_unless_it_may_hold_a_password(tmp_path, line, ending):
    (tmp_path / "g.toml").write_text(f"steps = 1\r\n{line}\r\n", encoding="utf-8")
    with pytest.raises(InputError) as caught:
        load_settings(tmp_path / "g.toml")
    assert str(caught.value).endswith(ending)
