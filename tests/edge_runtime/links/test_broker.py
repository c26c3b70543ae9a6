import ssl
import subprocess
from contextlib import closing

import pytest

from broker_rig import CONNACK, OLD_PROTOCOL_ONLY, device, free_port, mock_broker, mosquitto
from edgesched.links.mqtt.broker import Broker
from edgesched.links.mqtt.settings import MqttSettings
from gateway_rig import wait_until
from support import require_program


def broker_at(port, scheme="mqtt", **options):
    return closing(Broker(MqttSettings(f"{scheme}://127.0.0.1:{port}", **options), "id", {}))


def test_each_of_many_subscriptions_gets_its_own_messages(tmp_path):
    port, got = free_port(), []
    with mosquitto(tmp_path, port), device(port) as client, broker_at(port) as broker:
        for number in range(20):
            broker.subscribe(f"t/{number}", lambda message, number=number: got.append((number, message.payload)))
        broker.start()
        wait_until(lambda: broker.is_subscribed)
        for number in range(20):
            client.publish(f"t/{number}", str(number), qos=1)
        wait_until(lambda: len(got) == 20)
    assert got == [(number, b"%d" % number) for number in range(20)]


def test_publish_that_the_access_rules_discard_is_reported(tmp_path):
    port = free_port()
    (tmp_path / "rules").write_text("topic readwrite open/#\n")
    with mosquitto(tmp_path, port, f"allow_anonymous true\nacl_file {tmp_path / 'rules'}"), broker_at(port) as broker:
        broker.start()
        wait_until(lambda: broker.has_room)
        for topic in ("open/a", "shut/b", "open/c"):
            broker.publish(topic, b"1", retain=False)
        wait_until(lambda: broker.is_drained)
        assert broker.refused_publishes == {"shut/b": "Not authorized"}


def test_two_gateways_with_one_topic_are_told_why_they_lose_the_connection(tmp_path, monkeypatch):
    monkeypatch.setattr("edgesched.links.mqtt.broker._RETRY_SECONDS", (0.05, 0.1))
    port = free_port()
    with mosquitto(tmp_path, port), broker_at(port) as one, broker_at(port) as other:
        one.start()
        other.start()
        wait_until(lambda: "two gateways have one `topic`" in (one.trouble or ""))


@pytest.mark.parametrize("refusal", [OLD_PROTOCOL_ONLY, b""], ids=["says so", "hangs up"])
def test_broker_that_speaks_only_3_1_1_is_still_served(refusal):
    connections = []

    def accept(connection):
        connections.append(connection)
        connection.sendall(CONNACK)

    with mock_broker(accept, refusal=refusal) as port, broker_at(port) as broker:
        broker.start()
        wait_until(lambda: broker.has_room)
        broker.publish("t", b"hello", retain=False)
        assert connections[0].recv(1000) == b"\x32\x0a\x00\x01t\x00\x01hello"  # version 5 has one more byte


def test_authority_made_by_mosquittos_recipe_is_trusted_under_the_strict_default_of_python_3_13(tmp_path, monkeypatch):
    def strict(make=ssl.create_default_context, **options):
        context = make(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    (tmp_path / "names").write_text("subjectAltName=IP:127.0.0.1")
    for command in (
        f"req -new -x509 -extensions v3_ca {key} -subj /CN=ca -keyout ca.key -out ca.crt",
        f"req -new {key} -subj /CN=server -keyout server.key -out server.csr",
        "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -extfile names -out server.crt",
    ):
        subprocess.run([require_program("openssl"), *command.split()], cwd=tmp_path, check=True, capture_output=True)
    port, options = free_port(), f"allow_anonymous true\ncertfile {tmp_path}/server.crt\nkeyfile {tmp_path}/server.key"
    with mosquitto(tmp_path, port, options), broker_at(port, "mqtts", ca_file=str(tmp_path / "ca.crt")) as broker:
        broker.start()
        wait_until(lambda: broker.is_connected or broker.trouble)
        assert broker.trouble is None
