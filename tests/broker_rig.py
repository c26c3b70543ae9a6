"""Brokers on loopback, real and scripted, and a client that stands for a device."""

import os
import pwd
import select
import socket
from contextlib import ExitStack, contextmanager

from paho.mqtt.client import CallbackAPIVersion, Client

from gateway_rig import wait_until
from link_rigs import repeating
from support import background, require_program

CONNACK, OLD_PROTOCOL_ONLY = bytes([0x20, 2, 0, 0]), bytes([0x20, 2, 0, 1])


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def mosquitto(folder, port, options="allow_anonymous true"):
    user, log = pwd.getpwuid(os.getuid()).pw_name, folder / "broker.log"
    (folder / "broker.conf").write_text(f"user {user}\nset_tcp_nodelay true\nlistener {port} 127.0.0.1\n{options}\n")
    command = [require_program("mosquitto"), "-c", folder / "broker.conf"]
    with log.open("w") as output, background(command, stderr=output):
        wait_until(lambda: " running" in log.read_text())
        yield


@contextmanager
def mock_broker(converse, port=0, refusal=OLD_PROTOCOL_ONLY):
    """The port of an MQTT 3.1.1 server that calls `converse(connection)` for each client, once its CONNECT has come."""
    with socket.create_server(("127.0.0.1", port)) as server, ExitStack() as connections:

        def accept():
            if select.select([server], [], [], 0.02)[0]:
                connection = connections.enter_context(server.accept()[0])
                connection.settimeout(60)
                if b"MQTT\x05" in connection.recv(1000):
                    connection.sendall(refusal)
                    connection.close()
                else:
                    converse(connection)

        with repeating(accept):
            yield server.getsockname()[1]


@contextmanager
def device(port, topic="#", on_message=lambda client, message: None):
    """A connected client, which comes back by itself after the broker restarts."""
    client, subscribed = Client(CallbackAPIVersion.VERSION2), []
    client.on_connect = lambda *_: client.subscribe(topic, 1)
    client.on_subscribe = lambda *_: subscribed.append(True)
    client.on_message = lambda _, __, message: on_message(client, message)
    client.reconnect_delay_set(0.05, 0.2)
    client.connect("127.0.0.1", port)
    client.loop_start()
    try:
        wait_until(lambda: subscribed)
        yield client
    finally:
        client.disconnect()
        client.loop_stop()
