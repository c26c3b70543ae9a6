"""A small model, a clock and a link that tests of the gateway control, and that model's filter by hand."""

import json
import subprocess
import sys
import time
from functools import cache

import numpy as np

from edgesched.gateway import Output, Settings, run
from edgesched.gateway.clock import Clock, Moment
from edgesched.links.base import Delivery, Reply
from edgesched.logs import by_asset, read_log
from support import EDGESCHED, ROOT, background, quick_bundle, require_program, require_rig

PUMP = """
name = "pump"
[variables.state]
values = ["ok", "worn"]
initial = [1, 0]
transition = [[0.99, 0.01], [0.03, 0.97]]
[sensors.noise]
watches = ["state"]
likelihood = [[0.9, 0.1], [0.2, 0.8]]
[sensors.heat]
watches = ["state"]
likelihood = [[0.6, 0.4], [0.5, 0.5]]
[alarms.wear]
variable = "state"
value = "worn"
raise_at = 0.8
clear_at = 0.4
"""
MOVE = np.array([[0.99, 0.01], [0.03, 0.97]])
NOISE = np.array([[0.9, 0.1], [0.2, 0.8]])


@cache
def pump(text=PUMP, budget=None):
    """Its policy always prefers `noise`."""
    return quick_bundle(text, budget=budget)


def by_hand(readings, belief=(1, 0)):
    """P(worn) after a step for each reading of `noise`, where None is no reading."""
    for reading in readings:
        belief = belief @ MOVE * (1 if reading is None else NOISE[:, reading])
        belief = belief / belief.sum()
    return belief[1]


class FakeClock(Clock):
    def __init__(self):
        self.now, self.boot, self.offset, self.is_synchronised = 100.0, "first", 1.8e9, False

    def monotonic(self):
        return self.now

    def wall(self):
        return self.now + self.offset

    def sleep(self, seconds):
        self.now += seconds + 1e-4  # a real sleep always overshoots

    def moment(self):
        return Moment(self.boot, self.now, self.wall() if self.is_synchronised else None)

    def reboot(self, seconds):
        self.boot, self.offset, self.now = self.boot + "'", self.wall() + seconds - 5, 5.0


class ScriptedLink:
    """`script(step, sensors)` gives a Reply, or one reading for all the sensors, or None for a lost reply."""

    source = "scripted"

    def __init__(self, script):
        self.script, self.requests, self.is_open = script, [], False

    def open(self):
        self.is_open = True

    def exchange(self, step, sensors):
        self.requests.append((step, list(sensors)))
        result = self.script(step, sensors)
        if isinstance(result, Reply):
            return result
        return Reply(Delivery.LOST) if result is None else Reply(Delivery.ANSWERED, dict.fromkeys(sensors, result))

    def close(self):
        self.is_open = False


class After(Output):
    def __init__(self, action):
        self.write = action


class ScriptedSite:
    """`script(asset, sensors)` is as for a ScriptedLink."""

    source = "scripted"

    def __init__(self, script):
        self._link = ScriptedLink(script)

    def open(self):
        return {}

    def exchange(self, step, wanted):
        return {asset: self._link.exchange(asset, sensors) for asset, sensors in wanted.items()}

    def close(self):
        pass


def drive(folder, script, steps, bundle=None, *, clock=None, notes=None, outputs=(), requests=None, **settings):
    """Run against a script, at one step a fake second. With `assets`, it is the script of a ScriptedSite."""
    link = script if isinstance(script, ScriptedLink) else ScriptedLink(script)
    settings = Settings(bundle or pump(), port="scripted", steps=steps, log=folder, **settings)
    notify = ([] if notes is None else notes).append
    clock = clock or FakeClock()
    links = {"site_link": lambda *_: ScriptedSite(script)} if settings.assets else {"link": lambda *_: link}
    return run(settings, **links, clock=clock, notify=notify, outputs=outputs, requests=requests)


def crash(folder, script, steps, bundle=None, **options):
    """Leave what a kill would: the log, and the checkpoint that was saved before the first step."""
    path, kept = folder / "checkpoint.msgpack", []

    def script_and_keep(step, sensors):
        kept.append(path.read_bytes())
        return script(step, sensors)

    drive(folder, script_and_keep, steps, bundle, **options)
    path.write_bytes(kept[0])


def logged(folder):
    return [entry for _, entry in read_log(folder)]


def latest(folder):
    """Each asset's last entry."""
    return {asset: entry for asset, _, entry in by_asset(read_log(folder))}


def samples_in(metrics):
    return {
        name: float(value) for name, value in (line.rsplit(" ", 1) for line in metrics.splitlines() if line[0] != "#")
    }


def worn(entry):
    return entry["marginals"]["state"][1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def started(*arguments, **options):
    """The command in the background. It is killed at the end, if it is still running."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return background([*EDGESCHED, *map(str, arguments)], **options)


def require_private_mounts():
    trial = subprocess.run([require_program("unshare"), "-Urm", "mount", "-t", "tmpfs", "none", "/mnt"], check=False)
    require_rig(trial.returncode == 0, "user namespaces")


def benchmark(name, *arguments):
    command = [sys.executable, ROOT / "benchmarks/endurance" / name, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)
