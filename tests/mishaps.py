"""A gateway's life at its worst, drawn from a seed: restarts, reloads, edits, link loss and failing sensors."""

import random
from dataclasses import dataclass
from functools import cache

from edgesched.gateway import Requests, Settings, run
from edgesched.links.base import Delivery, Reply
from gateway_rig import FakeClock
from number_models import number_bundle
from support import quick_bundle

WITHIN = 25
ROOM = f"""
name = "room"
[variables.air]
values = ["clean", "smoke"]
initial = "clean"
transition = [[0.9999, 0.0001], [BACK]]
EXTRA_0
[variables.door]
transition = [[0.8, 0.2], [0.2, 0.8]]
[sensors.main]
watches = ["air"]
mean = [10, 60]
sd = [8, 12]
valid = [-50, 200]
stuck = {{ steps = 8, reads = 4 }}
warmup = WARMUP
EXTRA_1
[sensors.side]
watches = ["door"]
likelihood = [[0.9, 0.1], [0.1, 0.9]]
cost = 0.5
[alarms.trouble]
variable = "air"
value = "smoke"
raise_at = 0.9
clear_at = 0.2
within = {WITHIN}
"""
TANK = f"""
name = "tank"
[numbers.level]
unit = "cm"
start = 10
spread = 20
drift = DRIFT
EXTRA_2
[numbers.heat]
start = 0
spread = 5
drift = 0.5
[sensors.main]
watches = "level"
sd = 8
valid = [-50, 200]
stuck = {{ steps = 8, reads = 4 }}
warmup = WARMUP
[sensors.side]
watches = "heat"
sd = 1
cost = 0.5
[alarms.trouble]
variable = "level"
above = 35
within = {WITHIN}
"""
EXTRAS = (  # each is in two editions of the three
    f"daily = {[[1] * 24, list(range(1, 25))]}",
    "levels.common = { mean = [10], sd = [8] }\n"
    "levels.others = { mean = [10], sd = [9] }\n"
    "levels.assets.room1 = { mean = [12], sd = [7] }",
    "daily = [[3, 1]]",
)
COSTS = {"main": 1, "side": 0.5}
BUDGET_EACH = 0.3


@cache
def edition(kind, number):
    """Each is an edit or a refit of the others. In one, smoke never clears, so its long run is a certain fire."""
    text = {"room": ROOM, "tank": TANK}[kind].replace("WARMUP", "102"[number]).replace("DRIFT", "234"[number])
    text = text.replace("BACK", ["0.01, 0.99", "0, 1", "0.05, 0.95"][number])
    for place, extra in enumerate(EXTRAS):
        text = text.replace(f"EXTRA_{place}", extra * (place != number))
    return (quick_bundle if kind == "room" else number_bundle)(text).contents.to_bytes()


@dataclass
class Served:
    """What the link knows of one step."""

    clock: float
    budget: float
    cost: float
    readings: dict  # of `main`, by asset, where they were within its valid range


class Plant:
    """Assets that are now and then in trouble, behind a link. `main` shows the trouble, and `side` cannot."""

    source = "plant"

    def __init__(self, rng, clock, is_calm):
        self.rng, self.clock, self.is_calm = rng, clock, is_calm
        self.modes, self.in_trouble, self.served = {}, set(), {}
        self.on_step, self.budget = lambda: None, 0

    def open(self):
        return {}

    def close(self):
        pass

    def exchange(self, step, wanted):
        assert step not in self.served, "a step was sampled twice"
        replies = {asset: self._reply(asset, sensors) for asset, sensors in wanted.items()}
        sent = [name for asset in wanted if replies[asset].delivery is not Delivery.CLOSED for name in wanted[asset]]
        readings = {asset: reply.readings.get("main") for asset, reply in replies.items()}
        sound = {asset: each for asset, each in readings.items() if isinstance(each, float) and -50 <= each <= 200}
        self.served[step] = Served(self.clock.wall(), self.budget, sum(map(COSTS.get, sent)), sound)
        self.on_step()
        return replies

    def _reply(self, asset, sensors):
        rng = self.rng
        if rng.random() < 0.05:
            self.in_trouble ^= {asset}
        if rng.random() < 0.06 and not self.is_calm:
            self.modes[asset] = rng.choice(["well"] * 6 + ["dead", "stuck", "garbage", "lost", "closed", "resets"])
        mode = self.modes.get(asset, "well")
        if mode in ("lost", "closed"):
            return Reply(Delivery(mode))
        main = {
            "dead": None,
            "stuck": 10.0,
            "garbage": rng.choice([65535.0, -127.0, "ERR", float("nan"), float("inf")]),
        }.get(mode, rng.gauss(60 if asset in self.in_trouble else 10, 8))
        values = {"main": main, "side": int(rng.random() < 0.5)}
        readings = {name: values[name] for name in sensors if values[name] is not None}
        return Reply(Delivery.ANSWERED, readings, power_lost=mode == "resets" and rng.random() < 0.3)


def live(folder, seed, kinds, *, lone=False, runs=8, steps=60, is_calm=False):
    """Log to `folder`, and return what was served in each step."""
    rng, clock, requests = random.Random(seed), FakeClock(), Requests()
    plant, checkpoint, stale = Plant(rng, clock, is_calm), folder / "checkpoint.msgpack", []

    def edit():
        for kind in kinds:
            (folder / kind).write_bytes(edition(kind, rng.randrange(3)))

    def on_step():
        if not stale:
            stale.append(checkpoint.read_bytes())
        luck = 1 if is_calm else rng.random()
        if luck < 0.01:
            edit()
            requests.reload = True
        elif luck < 0.02:
            clock.now += rng.choice([2, 40])  # a stall
        elif luck < 0.03:
            requests.budget = plant.budget = rng.choice([0.05, 0.5, 2]) * full_budget

    plant.on_step = on_step
    edit()
    for _ in range(runs):
        counts = {kind: 1 if lone else rng.randint(2, 3) for kind in kinds}
        plant.budget = full_budget = BUDGET_EACH * sum(counts.values())
        assets = None if lone else {kind: {"bundle": folder / kind, "count": counts[kind]} for kind in kinds}
        requests.budget = None
        stale.clear()
        settings = Settings(folder / kinds[0], "plant", assets=assets, budget=full_budget, steps=steps, log=folder)
        run(settings, site_link=lambda *_: plant, clock=clock, requests=requests)
        if rng.random() < 0.4:
            checkpoint.write_bytes(stale[0])  # as a crash leaves it
        elif rng.random() < 0.3:
            checkpoint.unlink()
        if rng.random() < 0.3:
            edit()
        downtime = rng.choice([0, 3, 500])
        clock.reboot(downtime) if rng.random() < 0.5 else clock.sleep(downtime)
    return plant.served
