"""200 sleeping nodes against mosquitto on loopback, with a tenth of their messages lost and a broker restart.

The timer meets the same states, and is spared the losses, the restart and the nodes' clock errors.
It takes about five minutes, nearly all of it waiting. Its arguments are a seed and, if the gateway is to stall now
and then, the steps that each stall lasts.
"""

import json
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from edgesched import Site
from edgesched.gateway import Output, Settings, run
from edgesched.links.mqtt.settings import MqttSettings
from edgesched_sim.world import ModelWorld

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from broker_rig import device, free_port, mosquitto
from sleeping_rig import WIRING, SleepingNodes
from support import quick_bundle

NODES, BUDGET, PERIOD, WITHIN = 200, 16, 0.3, 40
STEPS, STALL_EVERY = 1000, 50
SEED, STALL_STEPS = [*map(int, sys.argv[1:]), *(1, 0)[len(sys.argv) - 1 :]]
SCORED_FROM, RESTART_AT, OUTAGE_STEPS = STEPS // 5, STEPS // 2, 5
NAMES = [f"asset{number}" for number in range(1, NODES + 1)]
MODEL = f"""
[variables.condition]
values = ["ok", "worn", "failing"]
transition = [[0.999, 0.0008, 0.0002], [0.004, 0.994, 0.002], [0.02, 0, 0.98]]
initial = "ok"
[sensors.vibration]
watches = ["condition"]
readings = ["low", "mid", "high"]
likelihood = [[0.85, 0.13, 0.02], [0.2, 0.65, 0.15], [0.05, 0.2, 0.75]]
[alarms.failing]
variable = "condition"
value = "failing"
raise_at = 0.8
clear_at = 0.2
within = {WITHIN}
"""


def truths(world):
    return np.array([world.truth_of(row)["condition"] for row in range(NODES)])


def guesses(posteriors):
    return np.array([posteriors[name].map_state["condition"] for name in NAMES])


class Scorer(Output):
    """Scores what the gateway believes of every asset, read or not, and then moves the world on."""

    def __init__(self, world, restart):
        self.world, self.restart, self.lock = world, restart, threading.Lock()
        self.wrong, self.failing, self.raised, self.charged, self.events = [], [], [], 0.0, []
        self.believed = dict.fromkeys(NAMES, ("ok", False))  # the gateway tells of an asset when that changes
        self.heard = {name: {} for name in NAMES}  # readings, by step
        world.advance()

    def attach(self, totals):
        self.totals = totals

    def read(self, name):
        with self.lock:
            return self.world.read("vibration", NAMES.index(name))

    def write_site(self, step):
        with self.lock:
            self.world.advance(max(step.number - 1 - len(self.wrong), 0))
            believed = self.believed
            for name, each in step.assets.items():
                believed[name] = each.posterior.map_state["condition"], bool(each.alarms)
                self.heard[name] |= dict.fromkeys([step.number] * len(each.readings), each.readings.get("vibration"))
                self.events += [(name, step.number)] * ("alarm_raised:failing" in each.flags)
            truth, (guess, raised) = truths(self.world), zip(*believed.values(), strict=True)
            while len(self.wrong) < step.number:
                self.wrong.append((truth != np.array(guess)).mean())
                self.failing.append(truth == "failing")
                self.raised.append(raised)
            self.charged += step.cost
            self.world.advance()
        self.restart(step.number)


def timer_errors(bundle, rate):
    world, site, wrong = ModelWorld(bundle.model, SEED, NODES), Site.load(bundle, NAMES, BUDGET), []
    for name in NAMES:
        site.withhold(name)
    for step in range(STEPS):
        world.advance()
        site.choose()
        rows = np.arange(step * rate, (step + 1) * rate) % NODES
        posteriors = site.observe({NAMES[row]: {"vibration": world.read("vibration", row)} for row in rows})
        if step >= SCORED_FROM and step % 4 == 0:
            wrong.append((guesses(posteriors) != truths(world)).mean())
    return float(np.mean(wrong))


def spells(failing, raised):
    """For each spell of failure: its asset, its steps, and the steps until its alarm stood, or None."""
    for name, states, alarms in zip(NAMES, np.transpose(failing), np.transpose(raised), strict=True):
        edges = np.flatnonzero(np.diff(states, prepend=False, append=False))
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            yield name, range(start + 1, end + 1), int(alarms[start:end].argmax()) if alarms[start:end].any() else None


def main():
    bundle, port, arrived = quick_bundle(MODEL, budget=BUDGET / NODES), free_port(), set()

    def note_alarm(_, message):
        if (event := json.loads(message.payload))["state"] == "raised":
            arrived.add((message.topic.split("/")[2], event["step"]))

    with TemporaryDirectory() as folder, ExitStack() as broker:

        def restart(step):
            time.sleep(STALL_STEPS * PERIOD * (step % STALL_EVERY == STALL_EVERY // 2))
            if step == RESTART_AT:
                broker.close()
                threading.Timer(
                    OUTAGE_STEPS * PERIOD, lambda: broker.enter_context(mosquitto(Path(folder), port))
                ).start()

        broker.enter_context(mosquitto(Path(folder), port))
        scorer = Scorer(ModelWorld(bundle.model, SEED, NODES), restart)
        nodes = SleepingNodes(NAMES, scorer.read, PERIOD, loss=0.1, drift=0.03, fallback=NODES / BUDGET, seed=SEED)
        mqtt = MqttSettings(f"mqtt://127.0.0.1:{port}", topic="g")
        settings = Settings(
            bundle,
            assets=NODES,
            budget=BUDGET,
            period=PERIOD,
            steps=STEPS,
            log=folder,
            sensors={"vibration": WIRING},
            mqtt=mqtt,
        )
        with device(port, "g/assets/+/alarms/#", note_alarm):
            with nodes.running(port):
                totals = run(settings, outputs=[scorer])
            time.sleep(1)

    steps = len(scorer.wrong)
    wakes, wrong = sum(map(len, nodes.wakes.values())) / steps, float(np.mean(scorer.wrong[SCORED_FROM:]))
    print(f"{steps} steps, of which {totals.missed_steps} were missed")
    print(f"a step: {wakes:.2f} wakes, {scorer.charged / steps:.2f} charged, budget {BUDGET}")
    print(
        f"alarms: {len(scorer.events)} raised, of which {len(arrived.intersection(scorer.events))} reached a subscriber"
    )
    long = [each for each in spells(scorer.failing, scorer.raised) if len(each[1]) > WITHIN + 10]
    found = [delay for *_, delay in long if delay is not None]
    print(f"failures of over {WITHIN + 10} steps: {len(found)} of {len(long)} alarmed")
    for name, span, _ in (each for each in long if each[2] is None):
        heard = {step: reading for step, reading in scorer.heard[name].items() if step in span}
        print(f"  no alarm for {name} in steps {span[0]} to {span[-1]}, in which it read {heard}")
    gaps = np.concatenate([np.diff(list(each)) for each in scorer.heard.values()])
    print(f"waits between readings: {(gaps > WITHIN).sum()} of {len(gaps)} over {WITHIN}, at most {gaps.max()}")
    print(f"median delay of the long failures' alarms: {np.median(found):.0f} steps")
    print(f"wrong: {wrong:.2%}")
    for times in (1, 2, 3, 4):
        print(f"timer at {times} times the budget: {timer_errors(bundle, times * BUDGET):.2%} wrong")


if __name__ == "__main__":
    main()
