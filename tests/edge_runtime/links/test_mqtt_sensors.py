import json
import random
import time
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from broker_rig import device, free_port, mosquitto
from edgesched.links.base import Delivery, Reply
from edgesched.links.mqtt.asking import Asking
from edgesched.links.mqtt.freshness import USUAL_STAMPS, Freshness
from gateway_rig import wait_until
from link_rigs import model_with
from sensor_rigs import linked, local_broker

NOW = 1_800_000_000


@contextmanager
def on_broker(folder, sensors, answer=lambda *_: None, notes=None, options="allow_anonymous true", before=None):
    port = free_port()
    with mosquitto(folder, port, options), device(port, "ask/#", answer) as client:
        if before:
            client.publish(*before, qos=1, retain=True).wait_for_publish(30)
        with linked(folder, model_with(*sensors), notes, sensors=sensors, mqtt=local_broker(port)) as links:
            yield links, client


def test_tasmota_is_asked_once_for_two_of_its_sensors(tmp_path):
    questions = []

    def answer(client, message):
        questions.append(message.payload)
        status = {"Time": "2027-01-04T10:00:00", "AM2301": {"Temperature": 22.6, "Humidity": 32.4}}
        client.publish("stat/STATUS10", json.dumps({"StatusSNS": status}))

    asked = {"mqtt": "stat/STATUS10", "ask": "ask/Status", "ask_payload": "10"}
    sensors = {name: asked | {"field": f"StatusSNS.AM2301.{name}"} for name in ("Temperature", "Humidity")}
    with on_broker(tmp_path, sensors, answer) as (links, _):
        reply = links.exchange(1, {"": list(sensors)})[""]
    assert (reply.readings, reply.pushed, questions) == ({"Temperature": 22.6, "Humidity": 32.4}, (), [b"10"])


def test_zigbee2mqtt_pushes_and_what_is_retained_repeated_late_or_about_something_else_is_not_read(tmp_path):
    def report(seen, **fields):
        return "z/leak", json.dumps({"last_seen": seen.isoformat(), **fields})

    def heard(*messages):
        for each in (*messages, ("z/end", "1")):  # one publisher's messages keep their order
            client.publish(*each)
        readings = {}
        wait_until(
            lambda: [readings.update(each.readings) for each in links.exchange(1, {}).values()] and "end" in readings
        )
        return readings.get("leak")

    sensors, now = {"leak": {"mqtt": "z/leak", "field": "water_leak"}, "end": {"mqtt": "z/end"}}, datetime.now(UTC)
    with on_broker(tmp_path, sensors, before=report(now, water_leak=False)) as (links, client):
        assert heard() is None
        assert heard(report(now.replace(year=2020), water_leak=False)) is None
        fresh = report(datetime.now(UTC), water_leak=True)
        assert heard(fresh) == 1
        assert heard(fresh, report(datetime.now(UTC), battery=90), ("z/leak", b"\xff[" * 9999)) is None


def test_a_message_that_holds_is_read_in_every_step_until_another_comes_or_its_time_is_up(tmp_path, monkeypatch):
    def read():
        return links.exchange(1, {}).get("", Reply(Delivery.ANSWERED)).readings.get("leak")

    with on_broker(tmp_path, {"leak": {"mqtt": "z", "holds": "1h"}}, before=("z", "0")) as (links, client):
        wait_until(lambda: read() == 0)
        client.publish("z", "1")
        wait_until(read)
        assert [read(), read()] == [1, 1]
        monkeypatch.setattr("edgesched.links.mqtt.link.monotonic", lambda: time.monotonic() + 3601)
        assert read() is None


@pytest.mark.parametrize(("stall", "readings"), [(30, [{"leak": 1}]), (3600, [])])
def test_a_pushed_reading_outlasts_a_short_stall_of_the_gateway(tmp_path, monkeypatch, stall, readings):
    with on_broker(tmp_path, {"leak": {"mqtt": "z"}}) as (links, client):
        client.publish("z", "1")
        wait_until(lambda: links.mqtt.heard_from("", ["leak"]))
        monkeypatch.setattr("edgesched.links.mqtt.link.monotonic", lambda: time.monotonic() + stall)
        assert [reply.readings for reply in links.exchange(1, {}).values()] == readings


def test_a_field_that_no_message_has_is_reported(tmp_path):
    notes = []
    with on_broker(tmp_path, {"leak": {"mqtt": "z", "field": "water_leek"}}, notes=notes) as (_, client):
        for _ in range(3):
            client.publish("z", '{"water_leak": true}')
        wait_until(lambda: notes)
    assert "not JSON with the field 'water_leek'" in notes[0]


def test_an_answer_that_comes_after_the_next_question_is_not_taken_for_that_ones(tmp_path):
    questions = []

    def one_late(client, _):
        questions.append(len(questions) + 1)
        for number in {1: [], 2: [1, 2]}.get(len(questions), questions[-1:]):
            client.publish("t", number)

    with on_broker(tmp_path, {"a": {"mqtt": "t", "ask": "ask/a", "timeout": 1}}, one_late) as (links, _):
        replies = [links.exchange(step, {"": ["a"]})[""] for step in (1, 2)]
    assert [(reply.readings, reply.flags) for reply in replies] == [({}, ("fault:a",)), ({"a": 2}, ())]


@pytest.mark.parametrize("seed", range(20))
def test_however_answers_are_delayed_or_lost_none_is_taken_for_a_later_steps(seed):
    rng, asking, flying, taken = random.Random(seed), Asking(memory=30), [], 0
    for step in range(200):
        is_awaited = asking.begin(10 * step)
        for now in range(10 * step, 10 * step + 10):
            is_awaited &= now % 10 < 8
            while is_awaited and asking.to_send:
                asking.sent(now)
                if rng.random() > 0.1:
                    flying.append((now + rng.choice([1, 1, 1, 1, 2, 9, 14, 25]), step))
            while flying and flying[0][0] <= now:  # in order, as MQTT delivers
                asked_in = flying.pop(0)[1]
                if asking.heard(is_awaited=is_awaited):
                    assert asked_in == step
                    is_awaited, taken = False, taken + 1
    assert taken > 10  # so that it is not safe merely by taking nothing


def test_a_question_that_the_access_rules_discard_blames_no_sensor(tmp_path):
    (tmp_path / "rules").write_text("topic read #\n")
    options, notes = f"allow_anonymous true\nacl_file {tmp_path / 'rules'}", []
    with on_broker(tmp_path, {"a": {"mqtt": "t", "ask": "ask/a", "timeout": 1}}, notes=notes, options=options) as rig:
        reply = rig[0].exchange(1, {"": ["a"]})[""]
    assert (reply.delivery, reply.flags) == (Delivery.CLOSED, ())
    assert "access rules" in notes[0]


def fresh(*stamped):
    """For each (seconds after NOW, the message's data)."""
    judge = Freshness(USUAL_STAMPS, max_age=10)
    return [judge.doubt(data, json.dumps(data), NOW + after) is None for after, data in stamped]


def tasmota(seconds):
    return {"Time": datetime.fromtimestamp(NOW + 7200 + seconds, UTC).replace(tzinfo=None).isoformat()}


def test_a_stamp_with_no_zone_shows_a_backlog_and_survives_a_clock_put_back():
    steady = [(0, tasmota(0)), (60, tasmota(60)), (61, tasmota(60))]
    backlog = [(400, tasmota(120)), (400, tasmota(180)), (400, tasmota(240)), (420, tasmota(420))]
    put_back = [(after, tasmota(after - 3600)) for after in (480, 540, 600)]
    assert fresh(*steady, *backlog, *put_back) == [True, True, False, False, False, False, True, False, True, True]


def test_a_count_shows_repeats_and_may_start_again():
    assert fresh(*((0, {"seq": each}) for each in (5, 5, 7, 6, 1, 1, 2))) == [1, 0, 1, 0, 1, 0, 1]


def test_a_stamp_in_milliseconds_shows_a_late_message():
    assert fresh((100, {"last_seen": NOW * 1000}), (100, {"last_seen": (NOW + 99) * 1000})) == [False, True]
