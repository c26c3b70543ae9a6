import time
from contextlib import contextmanager

import numpy as np

from edgesched.links.base import Delivery
from link_rigs import model_with
from modbus_rig import Line
from sensor_rigs import linked

PATIENT = "bus = { baud = 115200, timeout = 5 }\n"


@contextmanager
def on_line(folder, text, units, quirk=lambda _, answer: answer, sensors="a", **options):
    (folder / "map.toml").write_text(text)
    paths = {"port": str(folder / "port"), "modbus": str(folder / "map.toml")}
    with (
        Line(folder / "port", units, quirk).serving() as line,
        linked(folder, model_with(*sensors), **paths, **options) as links,
    ):
        yield line, links


def test_requests_keep_their_pause_and_a_powered_sensor_its_settling_time(tmp_path):
    text = "bus = { timeout = 5, pause = 0.05 }\nsensors.a = { unit = 1, register = 5, coil = 0, settle = 0.3 }"
    with on_line(tmp_path, text, {1: {5: 42}}) as (line, links):
        assert links.exchange(1, {"": ["a"]})[""].readings == {"a": 42}
    assert [request[1] for request in line.requests] == [5, 5, 3, 5]
    assert (np.diff(line.times) >= [0.05, 0.3, 0.05]).all()


def test_a_relay_board_may_switch_by_function_6(tmp_path):
    def reads_back_as_a_bit(request, answer):
        if request[1] == 6:
            line.units[9][request[2]] = int(request[3] == 0x100)
        return answer

    text = "relays.9 = { function = 6, on = 0x100, off = 0x200 }\n"
    text += "sensors.a = { unit = 1, register = 0, coil = 1, coil_unit = 9 }"
    with on_line(tmp_path, PATIENT + text, {1: {0: 7}, 9: {}}) as (line, links):
        line._quirk = reads_back_as_a_bit
        replies = [links.exchange(step, {"": ["a"]})[""] for step in (1, 2)]
        line.units[9][1] = 0
        replies.append(links.exchange(3, {"": ["a"]})[""])
    assert [(reply.readings, reply.lost_power("a")) for reply in replies] == [({"a": 7}, lost) for lost in (0, 0, 1)]
    assert [request[3] for request in line.requests if request[:2] == (9, 6)] == [0x200, 0x100, 0x100, 0x200]


def test_a_relay_board_may_answer_only_a_read_of_all_its_coils(tmp_path):
    text = "relays.9.read_back = 8\nsensors.a = { unit = 1, register = 0, coil = 3, coil_unit = 9 }"

    def quirk(request, answer):
        return None if request[1] == 1 and request[2:] != (0, 8) else answer

    with on_line(tmp_path, PATIENT + text, {1: {0: 7}, 9: {}}, quirk) as (_, links):
        replies = [links.exchange(step, {"": ["a"]})[""] for step in (1, 2, 3)]
    assert [(reply.readings, reply.flags) for reply in replies] == [({"a": 7}, ())] * 3


def test_a_device_that_is_too_slow_for_the_step_is_told_apart_from_bad_wiring(tmp_path):
    notes, text = [], "bus.timeout = 2\nsensors.a = { unit = 1, register = 0 }"
    with on_line(tmp_path, text, {1: {}}, lambda _, answer: time.sleep(0.3) or answer, notes=notes, period=0.2) as rig:
        replies = [rig[1].exchange(step, {"": ["a"]})[""] for step in range(1, 9)]
    assert {(reply.delivery, reply.flags) for reply in replies} == {(Delivery.LOST, ())}
    assert ["Raise the period" in note for note in notes] == [True]


def test_a_cut_line_blames_none_of_many_assets(tmp_path):
    notes, text = [], "bus = { baud = 115200, timeout = 0.1 }\nsensors.a.register = 0"
    units = {unit: {} for unit in range(1, 7)}
    with on_line(tmp_path, text, units, notes=notes, assets=6, unit=1) as (_, links):
        links.exchange(1, {f"asset{unit}": ["a"] for unit in units})
        units.clear()
        replies = [links.exchange(step, {f"asset{step}": ["a"]})[f"asset{step}"] for step in range(2, 6)]
    assert {(reply.delivery, reply.flags) for reply in replies} == {(Delivery.LOST, ())}
    assert "Check the wiring" in notes[-1]


def test_like_assets_may_lie_side_by_side_in_one_device(tmp_path):
    text = PATIENT + "sensors.a = { unit = 1, register = 10, stride = 2, coil = 0, coil_stride = 1 }"
    with on_line(tmp_path, text, {1: {10: 5, 12: 6, 14: 7}}, assets=3) as (line, links):
        assert links.exchange(1, {"asset3": ["a"]})["asset3"].readings == {"a": 7}
        assert [line.units[1][coil] for coil in range(3)] == [0, 0, 1]
