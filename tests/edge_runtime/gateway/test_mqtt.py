import json
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pytest

from broker_rig import CONNACK, device, free_port, mock_broker, mosquitto
from edgesched import InputError
from edgesched.gateway import Output, Requests, Settings, run
from edgesched.links.mqtt.broker import Broker
from edgesched.links.mqtt.broker_access import find_access
from edgesched.links.mqtt.settings import MqttSettings
from edgesched.logs import read_log
from gateway_rig import PUMP, FakeClock, ScriptedLink, by_hand, drive, logged, pump, started, wait_until, worn
from support import require_program

REPAIRS = PUMP + "[controls.wait]\nprobability = 0.5\n[controls.mend]\nprobability = 0.5\n"


@pytest.fixture
def port():
    return free_port()


@contextmanager
def subscriber(port):
    messages = []

    def keep(_, message):
        messages.append((message.topic, json.loads(message.payload or "null")))

    with device(port, "g/#", keep) as client:
        yield client, lambda topic: [payload for each, payload in messages if each == f"g/{topic}"]


def plain(port, **options):
    return MqttSettings(f"mqtt://127.0.0.1:{port}", topic="g", **options)


def run_until(folder, mqtt, is_done, bundle=None, **more):
    """In real time, with every reading 1. `is_done` gets each step and the notes so far."""
    requests, notes = Requests(), []

    class Watcher(Output):
        def write(self, step):
            requests.stop = is_done(step, "\n".join(notes))

    settings = Settings(bundle or pump(), port="p", period=0.01, steps=3000, log=folder, mqtt=mqtt, **more)
    link = ScriptedLink(lambda *_: 1)
    totals = run(settings, lambda *_: link, outputs=[Watcher()], requests=requests, notify=notes.append)
    assert requests.stop, notes
    return totals, "\n".join(notes)


def test_posteriors_alarms_and_status_arrive_and_the_last_two_are_retained(tmp_path, port):
    with mosquitto(tmp_path, port), subscriber(port) as (_, got):
        drive(tmp_path, lambda *_: 1, 5, pump(PUMP.replace("alarms.wear", 'alarms."a/#"')), mqtt=plain(port))
        wait_until(lambda: len(got("posterior")) == 5 and got("status")[-1]["state"] == "stopped")
        assert got("posterior") == logged(tmp_path)
        assert [(each["state"], each["step"]) for each in got("alarms/a%2F%23")] == [("cleared", 1), ("raised", 3)]
        with subscriber(port) as (_, late):
            wait_until(lambda: late("status") and late("alarms/a%2F%23"))
            assert late("alarms/a%2F%23")[0]["probability"] == pytest.approx(by_hand([1] * 3))


def test_state_names_its_values_and_a_blind_alarm_holds_and_says_so(tmp_path, port):
    with mosquitto(tmp_path, port), subscriber(port) as (_, got):
        drive(tmp_path, lambda step, _: 1 if step < 6 else None, 80, mqtt=plain(port))
        wait_until(lambda: len(got("posterior")) == 80 and got("state")[-1]["blind"])
    alarm, state = got("alarms/wear"), got("state")[-1]
    assert [(each["state"], each["blind"]) for each in alarm] == [
        ("cleared", False),
        ("raised", False),
        ("raised", True),
    ]
    assert (state["status"], state["values"], state["alarms"]) == ("alarm", {"state": None}, {"wear": True})
    assert state["probabilities"]["state"]["worn"] == pytest.approx(by_hand([1] * 5 + [None] * (state["step"] - 5)))
    assert (state["blind_alarms"], state["readings"]["noise"]["value"]) == (["wear"], 1)


def test_on_change_sends_only_changes_and_a_heartbeat(tmp_path, port):
    with mosquitto(tmp_path, port), subscriber(port) as (_, got):
        drive(tmp_path, lambda step, _: int(step > 100), 110, mqtt=plain(port, on_change=True, heartbeat_seconds=39.5))
        wait_until(lambda: got("status") and got("status")[-1]["state"] == "stopped")
    sent = [each["step"] for each in got("posterior")]
    assert sent[:6] == [1, 41, 81, 101, 102, 103]
    assert (len(sent) < 10, got("posterior")[3]) == (True, logged(tmp_path)[100])


def test_site_publishes_by_asset_and_a_removed_assets_alarm_is_removed_not_cleared(tmp_path, port):
    clock = FakeClock()
    with mosquitto(tmp_path, port), subscriber(port) as (_, got):
        for assets in (["a/1", "b"], ["b"]):
            drive(tmp_path, lambda asset, _: int(asset != "b"), 5, assets=assets, mqtt=plain(port), clock=clock)
        wait_until(lambda: len(got("posterior")) == 10 and got("assets/a%2F1/state")[-1] is None)
        wait_until(lambda: got("site")[-1]["step"] > 5)
    events = got("assets/a%2F1/alarms/wear")
    assert [(each["asset"], each["state"]) for each in events] == [("a/1", s) for s in ("cleared", "raised", "removed")]
    assert (got("posterior"), got("assets/b/state")[-1]["values"]) == (logged(tmp_path), {"state": "ok"})
    assert [each["attention"] for each in got("site") if each["step"] <= 5][-1] == ["a/1"]


def test_budget_follows_its_topic_and_a_bad_one_is_refused_and_an_empty_one_goes_back(tmp_path, port):
    with mosquitto(tmp_path, port), subscriber(port) as (client, _):
        client.publish("b", "0.25", qos=1, retain=True).wait_for_publish(30)
        sent = []

        def is_done(step, notes):
            if "budget_changed" in step.flags and not sent:
                sent.append(client.publish("b", "plenty", qos=1))
            if "budget was refused" in notes and len(sent) == 1:
                sent.append(client.publish("b", "", qos=1))
            return "budget_changed" in step.flags and len(sent) == 2

        totals, _ = run_until(tmp_path, plain(port, budget_topic="b"), is_done, budget=0.5)
    assert [each.get("budget") for each in logged(tmp_path) if "budget_changed" in each["flags"]] == [0.25, None]
    assert (totals.figures()["budget"], totals.problems) == (0.5, {})


def test_publishes_that_the_brokers_rules_discard_are_a_problem(tmp_path, port):
    (tmp_path / "acl").write_text("topic readwrite g/status\n")
    with mosquitto(tmp_path, port, f"allow_anonymous true\nacl_file {tmp_path / 'acl'}"):
        totals, _ = run_until(tmp_path, plain(port), lambda _, notes: "Check its access rules" in notes)
    assert "discards what is published to g/" in totals.problems["mqtt"]


def test_killed_gateway_leaves_its_last_will(tmp_path, port):
    config = tmp_path / "run.toml"
    config.write_text(f'bundle="bag10"\nsimulate=true\nperiod=0.1\nlog="l"\n[mqtt]\nurl="{plain(port).url}"\ntopic="g"')
    with mosquitto(tmp_path, port), subscriber(port) as (_, got), started("run", "--config", config) as gateway:
        wait_until(lambda: got("status"))
        gateway.kill()
        wait_until(lambda: len(got("status")) == 2)
    assert [(each["state"], each.get("source")) for each in got("status")] == [
        ("online", "simulated"),
        ("offline", None),
    ]


def test_broker_that_comes_late_gets_the_alarm_and_older_posteriors_are_counted(tmp_path, port):
    with ExitStack() as stack:
        readers = []

        def is_done(step, notes):
            if not readers and step.number >= 20 and "No connection" in notes:
                stack.enter_context(mosquitto(tmp_path, port))
                readers.append(stack.enter_context(subscriber(port))[1])
            return bool(readers and readers[0]("posterior") and readers[0]("alarms/wear"))

        totals, notes = run_until(tmp_path, plain(port, queue=5), is_done)
        wait_until(lambda: readers[0]("alarms/wear")[-1]["state"] == "raised")
    assert totals.dropped["mqtt"] > 0
    assert "Connected to the MQTT broker" in notes
    assert worn(logged(tmp_path)[-1]) > 0.8


@pytest.mark.parametrize("holds", [False, True])
def test_control_governs_one_step_unless_it_holds_and_a_retained_event_is_ignored(tmp_path, port, holds):
    with mosquitto(tmp_path, port), subscriber(port) as (client, got):
        client.publish("c", "wait", qos=1, retain=True).wait_for_publish(30)
        controls, sent = [], []

        def is_done(step, _):
            controls.append(step.control)
            if got("posterior") and not sent:
                sent.append(client.publish("c", "mend\n", qos=1))
            return "mend" in controls[:-3]

        run_until(tmp_path, plain(port, control_topic="c", control_holds=holds), is_done, pump(REPAIRS))
    assert controls[-4:] == ["mend", *["mend" if holds else None] * 3]
    assert ("wait" in controls) == holds


REFUSED = 0x80


def test_error_that_would_end_pahos_thread_is_reported_and_it_connects_again(port):
    broker = Broker(plain(port), "id", {})
    with socket.create_server(("127.0.0.1", port)) as server:
        broker.start("will", "")
        connection, _ = server.accept()
    with connection:
        connection.recv(1000)
        connection.sendall(bytes([0x20, 2, 0, 1]))  # "try an older protocol", from a broker that has just gone
        wait_until(lambda: broker.trouble)
    assert "refused" in broker.trouble
    with mock_broker(lambda connection: connection.sendall(CONNACK), port):
        wait_until(lambda: broker.has_room)
        broker.close()


def test_refused_control_topic_raises_an_alarm(tmp_path):
    def refuse(connection):
        connection.sendall(CONNACK)
        connection.sendall(bytes([0x90, 3, *connection.recv(4)[2:], REFUSED]))

    with mock_broker(refuse) as port:
        totals, _ = run_until(tmp_path, plain(port, control_topic="c"), lambda _, notes: "ALARM: the MQTT" in notes)
    assert totals.problems["control"] == "the MQTT broker refused the subscription to c"


def test_nothing_new_is_sent_after_a_reconnect_until_the_old_messages_are_through():
    connections = []
    with mock_broker(lambda connection: (connection.sendall(CONNACK), connections.append(connection))) as port:
        broker = Broker(plain(port), "id", {})
        broker.start("will", "")
        wait_until(lambda: broker.has_room and connections)
        broker.publish("t", b"raised", retain=True)
        connections[0].close()
        wait_until(lambda: broker.connections == len(connections) == 2 and broker.is_connected)
        resent = connections[1].recv(1000)
        assert (resent.endswith(b"raised"), broker.has_room) == (True, False)
        connections[1].sendall(bytes([0x40, 2, *resent[5:7]]))
        wait_until(lambda: broker.has_room)
        broker.close()


def test_tls_verifies_the_broker_and_the_password_is_never_shown(tmp_path, port, monkeypatch):
    cert, key, users = tmp_path / "cert.pem", tmp_path / "key.pem", tmp_path / "users"
    options = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=b -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([require_program("openssl"), *options.split(), "-keyout", key, "-out", cert], check=True)
    subprocess.run([require_program("mosquitto_passwd"), "-b", "-c", users, "pi", "hunter2"], check=True)
    monkeypatch.setenv("EDGESCHED_MQTT_PASSWORD", "hunter2")
    (tmp_path / "wrong").write_text("hunter3\n")
    good = MqttSettings(f"mqtts://127.0.0.1:{port}", username="pi", ca_file=str(cert))
    with mosquitto(tmp_path, port, f"certfile {cert}\nkeyfile {key}\npassword_file {users}"):
        totals, said = run_until(tmp_path, good, lambda step, _: step.number >= 3)
        assert totals.dropped["mqtt"] == 0
        for change, reason in (
            ({"ca_file": None}, "certificate verify failed"),
            ({"url": f"mqtts://localhost:{port}"}, "mismatch"),
            ({"password_file": str(tmp_path / "wrong")}, "Not authorized"),
        ):
            totals, notes = run_until(tmp_path, replace(good, **change), lambda _, notes: "No connection" in notes)
            assert reason in notes
            assert totals.dropped["mqtt"] == totals.steps
            said += notes
    assert "hunter" not in said + json.dumps(list(read_log(tmp_path)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"url": "mqtt://pi:hunter2@127.0.0.1"}, "must not hold credentials"),
        ({"url": "127.0.0.1"}, "must be mqtts://"),
        ({"url": "mqtt://127.0.0.1:99999"}, "must be mqtts://"),
        ({"topic": "a/#"}, "wildcards"),
        ({"ca_file": "ca.pem"}, "has no TLS"),
    ],
)
def test_bad_settings_are_refused_before_any_connection(tmp_path, port, options, message):
    with pytest.raises(InputError, match=message) as caught:
        drive(tmp_path, lambda *_: 0, 1, mqtt=replace(plain(port), **options))
    assert "hunter2" not in str(caught.value)


def test_password_is_not_sent_in_clear_to_another_machine():
    """A Broker does not connect until it is started."""
    with pytest.raises(InputError, match="in clear"):
        Broker(MqttSettings("mqtt://broker.invalid", username="pi"), "id", {"EDGESCHED_MQTT_PASSWORD": "hunter2"})
    allowed = MqttSettings("mqtt://broker.invalid", username="pi", password_in_clear=True)
    assert find_access(allowed, {"EDGESCHED_MQTT_PASSWORD": "hunter2"}).password == b"hunter2"
