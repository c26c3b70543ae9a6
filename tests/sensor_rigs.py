"""One sensor, `level`, behind each kind of link. A rig can set what it reads, and break it for a while."""

import subprocess
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

from broker_rig import device, free_port, mosquitto
from edgesched.gateway import Settings
from edgesched.gateway.linking.configured import connect
from edgesched.links.mqtt.settings import MqttSettings
from edgesched_sim.simulator import Simulator
from gateway_rig import wait_until
from link_rigs import model_with
from support import ROOT, background, require_program, require_rig

LEVEL = model_with("level")


@contextmanager
def linked(folder, model=LEVEL, notes=None, period=0, **settings):
    """The open links of a config in `folder` that has these keys."""
    settings = Settings("unused", config=folder / "gateway.toml", **settings)
    notify = ([] if notes is None else notes).append
    with closing(connect(settings, [(group, model) for group in settings.groups()], period, notify)) as links:
        links.open()
        yield links


def local_broker(port):
    return MqttSettings(f"mqtt://127.0.0.1:{port}", topic="g")


@cache
def modbus_server():
    require_rig(Path("/usr/include/modbus/modbus.h").exists(), "libmodbus-dev")
    program, source = Path(mkdtemp()) / "server", ROOT / "tests/edge_runtime/links/modbus_server.c"
    subprocess.run([require_program("gcc"), source, "-o", program, "-lmodbus"], check=True)
    return program


@contextmanager
def modbus_device(folder):
    """The libmodbus device behind a socat pty pair at folder/port, as a function that reads and sets its cells."""
    ends = [folder / "port", folder / "device"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as running:
        for end in ends:
            running.callback(end.unlink, missing_ok=True)
        running.enter_context(background([require_program("socat"), *(f"pty,raw,echo=0,link={end}" for end in ends)]))
        wait_until(lambda: all(end.exists() for end in ends))
        far = running.enter_context(background([modbus_server(), ends[1]], **pipes))

        def cell(*words):
            print(*words, file=far.stdin, flush=True)
            return int(far.stdout.readline())

        cell("holding", 0)
        yield cell


class Rig:
    """`settings` wire it up. It is broken whenever it is not inside `working`."""

    value = 0

    def __init__(self, folder):
        self.folder = folder

    def set(self, value, links):
        self.value = value


class Node(Rig):
    control, truth = None, None

    @property
    def settings(self):
        return {"port": str(self.folder / "port")}

    def working(self):
        return Simulator(LEVEL, link=self.folder / "port", world=self).in_background()

    def advance(self, steps):
        pass

    def read(self, sensor):
        return self.value


class Modbus(Rig):
    @property
    def settings(self):
        (self.folder / "map.toml").write_text("bus.baud = 115200\nsensors.level = { unit = 7, register = 0 }")
        return {"port": str(self.folder / "port"), "modbus": str(self.folder / "map.toml")}

    @contextmanager
    def working(self):
        with modbus_device(self.folder) as self.cell:
            yield

    def set(self, value, links):
        self.cell("holding", 0, value)


class File(Rig):
    @property
    def settings(self):
        return {"sensors": {"level": {"file": "level.txt"}}}

    @contextmanager
    def working(self):
        self.set(0, None)
        yield
        (self.folder / "level.txt").unlink()

    def set(self, value, links):
        (self.folder / "level.txt").write_text(f"{value}\n")


class Command(File):
    """Broken, it hangs."""

    @property
    def settings(self):
        return {"sensors": {"level": {"command": ["sh", "-c", "cat level.txt || sleep 100"], "timeout": 0.3}}}


class Python(File):
    """Broken, it hangs for ever."""

    @property
    def settings(self):
        (self.folder / "drivers.py").write_text(
            "import os, time\ndef level():\n    if not os.path.exists('level.txt'):\n        time.sleep(1e6)\n"
            "    return int(open('level.txt').read())\n"
        )
        return {"sensors": {"level": {"python": "drivers:level", "timeout": 0.3}}}


class AskedMqtt(Rig):
    """Broken, its broker is gone."""

    sensor = (("mqtt", "tank"), ("ask", "tank/get"), ("timeout", 0.3))

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()

    @property
    def settings(self):
        return {"sensors": {"level": dict(self.sensor)}, "mqtt": local_broker(self.port)}

    @contextmanager
    def working(self):
        def answer(client, _):
            client.publish("tank", self.value, retain=True)

        with ExitStack() as stack:
            stack.enter_context(mosquitto(self.folder, self.port))
            self.client = stack.enter_context(device(self.port, "tank/get", answer))
            if not self.value:  # later, a gateway that is already subscribed would rightly take it as new
                self.client.publish("tank", -1, qos=1, retain=True).wait_for_publish(30)
            yield


class PassiveMqtt(AskedMqtt):
    sensor = (("mqtt", "tank"),)

    def set(self, value, links):
        self.value = value
        wait_until(lambda: links.mqtt.broker.is_subscribed)
        self.client.publish("tank", value, retain=True)
        wait_until(lambda: value in links.mqtt._heard.values())


RIGS = [Node, Modbus, File, Command, Python, AskedMqtt, PassiveMqtt]
