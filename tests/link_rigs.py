"""What the tests of links share: models with awkward names, a damaging proxy, and nodes to talk to."""

import json
import os
import random
import select
import threading
import time
import tty
from contextlib import closing, contextmanager

from edgesched.links.base import Delivery, Reply
from edgesched.links.panel import Panel
from edgesched.links.serial.link import SerialLink
from edgesched_models import parse_model
from edgesched_sim.faults import Faults
from edgesched_sim.simulator import Simulator

AWKWARD = parse_model("""
name = "awkward"
[variables.x]
transition = [[0.9, 0.1], [0.1, 0.9]]
[sensors."flow, *in* $"]
watches = ["x"]
readings = ["a b", "", "100%", "?", "é=ü!fault", 1, 2.5, "01"]
likelihood = [[0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125], [0.3, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1]]
[sensors."température=°C"]
watches = ["x"]
mean = [1e-7, 3e9]
sd = [1e-6, 1e9]
[sensors.slow]
watches = ["x"]
mean = [0, 1]
sd = 1
warmup = 2
[controls."?"]
set = { x = 0 }
[controls."open *valve*"]
set = { x = 1 }
""")
FLOW, HEAT, SLOW = AWKWARD.sensor_index


def model_with(*sensors):
    tables = (f'[sensors."{name}"]\nwatches = ["x"]\nmean = [0, 1]\nsd = 1\n' for name in sensors)
    return parse_model('name = "plain"\n[variables.x]\ntransition = [[0.9, 0.1], [0.1, 0.9]]\n' + "".join(tables))


def node(folder, model=AWKWARD, device_id="sim", **faults):
    """A simulated node at folder/port, logging to folder/node.jsonl, for a `with` block."""
    options = {"link": folder / "port", "log": folder / "node.jsonl", "seed": 1, "device_id": device_id}
    return Simulator(model, faults=Faults(**faults), **options).in_background()


def samples(folder):
    return [json.loads(line) for line in (folder / "node.jsonl").read_text().splitlines()]


def link_to(port, model=AWKWARD, notes=None, period=0, **options):
    notify = [].append if notes is None else notes.append
    return closing(SerialLink(str(port), Panel.of(model), period=period, notify=notify, **options))


class Lone:
    """A site's link, as the link of its one asset."""

    def __init__(self, link):
        self.link, self.close = link, link.close

    def open(self):
        return self.link.open().get("")

    def exchange(self, step, sensors):
        return self.link.exchange(step, {"": sensors} if sensors else {}).get("", Reply(Delivery.ANSWERED))


def until_answered(link, step, sensors, seconds=20):
    """The first answered step from this one on, and its reply."""
    deadline = time.monotonic() + seconds
    while (reply := link.exchange(step, sensors)).delivery is not Delivery.ANSWERED:
        assert time.monotonic() < deadline, "the link never came back"
        step += 1
    return step, reply


def descriptors():
    return len(os.listdir("/proc/self/fd"))


@contextmanager
def bare_pty():
    """(our descriptor, the path of the other end), with nothing answering."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    try:
        yield ours, os.ttyname(theirs)
    finally:
        os.close(ours)
        os.close(theirs)


@contextmanager
def repeating(action):
    """Call it over and over from a thread, for the length of a `with` block."""
    done = threading.Event()

    def repeat():
        while not done.is_set():
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def proxy(port, outward=bytes, inward=bytes):
    """A port that leads to `port`, with what passes in each direction put through a function."""
    with bare_pty() as (near, path), open(os.open(port, os.O_RDWR | os.O_NOCTTY), "r+b", buffering=0) as file:
        far = file.fileno()

        def relay():
            for source in select.select([near, far], [], [], 0.02)[0]:
                data = os.read(source, 4096)
                os.write(*((far, outward(data)) if source == near else (near, inward(data))))

        with repeating(relay):
            yield path


def byte_damage(share, seed):
    """Damages this share of the pieces that pass, in ways written apart from the simulator's own."""
    rng = random.Random(seed)

    def damage(data):
        if rng.random() >= share:
            return data
        at, noise = rng.randrange(len(data)), bytes([rng.choice(b"$*\n\0 0F\xff")])
        flipped = data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]
        return rng.choice(
            [flipped, data[:at] + data[at + 1 :], data[:at] + noise + data[at:], data[:-1], data * 2, b""]
        )

    return damage
