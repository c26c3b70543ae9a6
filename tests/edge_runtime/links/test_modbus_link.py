import json
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from edgesched.gateway import Requests, Settings, run
from edgesched.links.base import Delivery
from edgesched.links.modbus.link import ModbusLink
from edgesched.links.modbus_map import load_map
from edgesched.model import Schedule
from edgesched_models import parse_model
from gateway_rig import After
from link_rigs import Lone, byte_damage, proxy, until_answered
from sensor_rigs import modbus_device
from support import quick_bundle, run_cli

TIMEOUT = 0.1
MODEL = parse_model("""
name = "tank"
[variables.x]
transition = [[0.9, 0.1], [0.1, 0.9]]
[sensors]
level = { watches = ["x"], mean = [0, 1], sd = 100 }
flow = { watches = ["x"], mean = [0, 1], sd = 100 }
heat = { watches = ["x"], mean = [0, 1], sd = 100 }
door = { watches = ["x"], readings = ["shut", "open"], likelihood = [[0.8, 0.2], [0.2, 0.8]] }
gas = { watches = ["x"], mean = [0, 1], sd = 100, warmup = 1 }
dust = { watches = ["x"], mean = [0, 1], sd = 100 }
[schedule]
exclusive = [["gas", "dust"]]
[controls]
idle = { set = { x = 0 } }
pump = { set = { x = 1 } }
""")
PATIENT_MAP = """
bus = { baud = 115200, timeout = 5 }
control = { unit = 7, register = 9, values = { 0 = "idle", 3 = "pump" } }
[sensors]
level = { unit = 7, register = 0, type = "int16", scale = 0.1 }
flow = { unit = 7, register = 1 }
heat = { unit = 7, register = 2, table = "input", type = "float32", word_order = "little" }
door = { unit = 7, register = 5, table = "discrete", values = { 0 = "shut", 1 = "open" } }
gas = { unit = 7, register = 6, coil = 1 }
dust = { unit = 7, register = 7, coil = 2 }
"""
MAP = PATIENT_MAP.replace("timeout = 5", f"timeout = {TIMEOUT}")  # for the tests that wait for a timeout


@contextmanager
def plugged_in(folder):
    with modbus_device(folder) as cell:
        cell("holding", 0, 65536 - 3)
        cell("holding", 1, 222)
        yield cell


@pytest.fixture
def device(tmp_path):
    with plugged_in(tmp_path) as cell:
        yield cell


def link_in(folder, text=PATIENT_MAP, notes=None, port=None, period=0):
    (folder / "map.toml").write_text(text)
    notify = [].append if notes is None else notes.append
    maps = {"": load_map(folder / "map.toml", MODEL)}
    return closing(Lone(ModbusLink(str(port or folder / "port"), maps, period=period, notify=notify)))


def test_registers_bits_and_the_control_are_read_as_mapped(device, tmp_path):
    for words in [("input", 2, 0), ("input", 3, 0x41AC), ("discrete", 5, 1), ("holding", 9, 3)]:  # 0x41AC0000 is 21.5
        device(*words)
    with link_in(tmp_path) as link:
        assert link.open() == "pump"
        device("holding", 9, 1)
        reply = link.exchange(1, ["level", "flow", "heat", "door"])
    assert reply.readings == {"level": -0.3, "flow": 222, "heat": 21.5, "door": "open"}
    assert reply.control is None


@pytest.mark.parametrize("timeouts_late", [1.5, 2.5, 4.5])
def test_a_late_reply_is_never_taken_for_another_register(device, tmp_path, timeouts_late):
    with link_in(tmp_path, MAP) as link:
        link.open()
        device("late", 0, round(1000 * TIMEOUT * timeouts_late))
        replies = [link.exchange(step, ["level", "flow"]) for step in range(1, 4)]
        replies.append(until_answered(link, 4, ["level", "flow"])[1])
    assert "level" not in replies[0].readings
    assert {pair for reply in replies for pair in reply.readings.items()} == {("level", -0.3), ("flow", 222)}
    assert {reply.control for reply in replies} <= {"idle", None}


def test_a_period_shorter_than_the_timeout_takes_no_late_reply_either(device, tmp_path):
    with link_in(tmp_path, MAP, period=TIMEOUT / 2) as link:
        link.open()
        device("late", 0, round(1000 * TIMEOUT * 0.7))
        assert link.exchange(1, ["level"]).delivery is Delivery.LOST
        assert until_answered(link, 2, ["flow"])[1].readings == {"flow": 222}


def test_damaged_replies_give_no_wrong_reading(device, tmp_path):
    text = MAP.replace("control =", "# control =")
    with proxy(tmp_path / "port", inward=byte_damage(0.2, 3)) as port, link_in(tmp_path, text, port=port) as link:
        link.open()
        pairs = [pair for step in range(1, 16) for pair in link.exchange(step, ["level", "flow"]).readings.items()]
    assert set(pairs) == {("level", -0.3), ("flow", 222)}
    assert len(pairs) < 30


def test_coils_follow_the_choice_and_are_off_at_the_start_and_the_end(device, tmp_path):
    def coils():
        return device("coil", 1), device("coil", 2)

    device("coil", 2, 1)
    with link_in(tmp_path) as link:
        link.open()
        assert coils() == (0, 0)
        assert (link.exchange(1, ["gas"]).readings, coils()) == ({}, (1, 0))
        assert link.exchange(2, ["gas"]).readings == {"gas": 0}
        assert (link.exchange(3, ["dust"]).readings, coils()) == ({"dust": 0}, (0, 1))
    assert coils() == (0, 0)


def test_a_coil_that_drops_out_restarts_the_warm_up(device, tmp_path):
    with link_in(tmp_path) as link:
        link.open()
        link.exchange(1, ["gas"])
        device("coil", 1, 0)
        reply = link.exchange(2, ["gas"])
        assert (reply.readings, reply.lost_power("gas"), device("coil", 1)) == ({}, True, 1)


def test_a_sensor_is_not_powered_while_its_rival_may_be_on(device, tmp_path):
    notes = []
    with link_in(tmp_path, MAP.replace("coil = 2", "coil = 2, coil_unit = 8"), notes) as link:
        link.open()
        assert (link.exchange(1, ["gas"]).flags, device("coil", 1)) == (("fault:gas",), 0)
    assert "coil 2 of unit 8" in notes[-1]


def test_a_dead_unit_or_a_refused_register_is_that_sensors_fault_alone(device, tmp_path):
    notes, text = [], MAP.replace("unit = 7, register = 0", "unit = 8, register = 0").replace("= 5,", "= 500,")
    with link_in(tmp_path, text, notes) as link:
        link.open()
        replies = [link.exchange(step, ["level", "door", "flow"]) for step in range(1, 5)]
    outcomes = [(reply.readings, set(reply.flags)) for reply in replies]
    assert outcomes.count(({"flow": 222}, {"fault:level", "fault:door"})) >= 3  # a busy host may time one out
    assert any("door was refused by unit 7 (Modbus exception 2)" in note for note in notes)
    assert any("level gets no answer from unit 8" in note for note in notes)


def test_an_absent_or_unplugged_line_comes_back(tmp_path):
    with link_in(tmp_path) as link:
        assert link.exchange(1, ["flow"]).delivery is Delivery.CLOSED
        for _ in range(2):
            with plugged_in(tmp_path):
                assert until_answered(link, 2, ["flow"])[1].readings == {"flow": 222}
            assert link.exchange(9, ["flow"]).delivery is Delivery.LOST


def test_run_logs_modbus_readings(device, tmp_path):
    (tmp_path / "map.toml").write_text(PATIENT_MAP)
    (tmp_path / "tank.msgpack").write_bytes(quick_bundle(MODEL).contents.to_bytes())
    options = ["--port", "port", "--modbus", "map.toml", "--period", 0, "--steps", 5, "--log", "-"]
    result = run_cli("run", "--bundle", "tank.msgpack", *options, cwd=tmp_path)
    steps = [json.loads(line) for line in result.stdout.splitlines()[1:]]
    assert [(step["control"], list(step["readings"])) for step in steps] == [
        ("idle", step["sensors"]) for step in steps
    ]
    assert len(steps) == 5


def test_a_reloaded_bundle_whose_new_exclusion_the_coils_would_break_is_refused(device, tmp_path):
    path, requests = tmp_path / "tank.msgpack", Requests()
    path.write_bytes(quick_bundle(replace(MODEL, schedule=Schedule())).contents.to_bytes())
    (tmp_path / "map.toml").write_text(PATIENT_MAP.replace("coil = 2", "coil = 1"))

    def swap(step):
        path.write_bytes(quick_bundle(MODEL).contents.to_bytes())
        requests.reload = step.number == 1

    options = {"port": str(tmp_path / "port"), "modbus": str(tmp_path / "map.toml"), "log": tmp_path / "logs"}
    totals = run(Settings(path, steps=3, period=0, **options), outputs=[After(swap)], requests=requests)
    assert "never lets both be on" in totals.problems["reload"]
    assert (totals.steps, totals.unanswered) == (3, 0)
