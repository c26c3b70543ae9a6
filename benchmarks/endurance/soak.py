"""A long run with link faults and the broker down, watching the beliefs, the alarms, memory and descriptors.

By default it is a year of twelve pumps. The nodes are in this process, so that it takes minutes.
All else is as on a gateway: logs rotate, are compressed and capped, and checkpoints, metrics and
the MQTT queue are in use.
"""

import argparse
import json
import math
import os
import random
import socket
import sys
import tempfile
from pathlib import Path

from edgesched.gateway import Output, Settings, run
from edgesched.links.base import Delivery, Reply
from edgesched.links.mqtt.settings import MqttSettings
from edgesched_sim.in_process import SimulatedSite

SAMPLES = 20


class FaultySite(SimulatedSite):
    """Loses 5% of replies, garbles 1% of readings, and is unplugged about once in 2,000 steps."""

    source = "soak"

    def __init__(self, groups, seed):
        super().__init__(groups, seed)
        self._random, self._outage, self._was_reset = random.Random(seed), 0, False

    def exchange(self, step, wanted):
        replies = super().exchange(step, wanted)
        if self._random.random() < 0.0005:
            self._outage, self._was_reset = self._random.randrange(1, 200), True
        if self._outage:
            self._outage -= 1
            return dict.fromkeys(replies, Reply(Delivery.CLOSED))
        was_reset, self._was_reset = self._was_reset, False
        return {asset: self._spoil(reply, was_reset) for asset, reply in replies.items()}

    def _spoil(self, reply, was_reset):
        if (luck := self._random.random()) < 0.05:
            return Reply(Delivery.LOST)
        readings = dict.fromkeys(reply.readings, "garbage") if luck > 0.99 else reply.readings
        return Reply(Delivery.ANSWERED, readings, reply.control, was_reset, ("node_reset",) * was_reset)


class Gauge(Output):
    def __init__(self, steps):
        self._every = max(steps // SAMPLES, 1)
        self.samples, self.bad_beliefs, self.groundless = [], 0, 0

    def write(self, step):
        total = sum(step.marginals)
        self.bad_beliefs += not (math.isfinite(step.entropy) and abs(total - round(total)) < 1e-9)
        self.groundless += any(flag.startswith("alarm_") for flag in step.flags) and not step.posterior.accepted

    def write_site(self, step):
        super().write_site(step)
        if step.number % self._every == 0:
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            self.samples.append((pages * os.sysconf("SC_PAGE_SIZE") / 2**20, len(os.listdir("/proc/self/fd"))))
            print(f"step {step.number:,}: %.1f MiB, %d descriptors" % self.samples[-1], file=sys.stderr, flush=True)


def soak(steps, bundle, assets):
    cap = min(200 * steps, 50_000_000)
    with tempfile.TemporaryDirectory() as name, socket.socket() as dead_broker:
        folder = Path(name)
        dead_broker.bind(("127.0.0.1", 0))  # and never listens
        settings = Settings(
            bundle,
            port="soak",
            assets=assets or None,
            steps=steps,
            period=0,
            seed=1,
            log=folder,
            log_max_mb=cap / 1e6,
            log_sync_seconds=5,
            checkpoint_seconds=1,
            metrics=folder / "edgesched.prom",
            metrics_seconds=1,
            mqtt=MqttSettings(f"mqtt://127.0.0.1:{dead_broker.getsockname()[1]}", home_assistant=True),
        )
        gauge = Gauge(steps)
        totals = run(settings, site_link=FaultySite, outputs=[gauge])
        log_bytes = sum(path.stat().st_size for path in folder.glob("*.jsonl*"))
    memory, descriptors = zip(*gauge.samples[SAMPLES // 4 :], strict=True)  # once the queues have filled
    return {
        "steps": totals.steps,
        "unanswered_steps": totals.unanswered,
        "bad_beliefs": gauge.bad_beliefs,
        "alarms_raised": sum(count for flag, count in totals.flags.items() if flag.startswith("alarm_raised")),
        "alarm_changes_without_a_reading": gauge.groundless,
        "share_of_budget_spent": totals.latest.budget and totals.cost / (totals.latest.budget * totals.steps),
        "memory_mib": [round(min(memory), 1), round(max(memory), 1)],
        "descriptors": [min(descriptors), max(descriptors)],
        "dropped": totals.dropped,
        "log_bytes": log_bytes,
        "log_cap": cap,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=525_600)
    parser.add_argument("--bundle", default="pump")
    parser.add_argument("--assets", type=int, default=12, help="0 is a lone asset")
    print(json.dumps(soak(**vars(parser.parse_args()))))
