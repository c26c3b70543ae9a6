import json
import random
import time
from contextlib import ExitStack
from itertools import pairwise

import numpy as np
import pytest

from broker_rig import device, free_port, mosquitto
from edgesched import InputError, Site
from edgesched.bundle import Blueprint
from edgesched.gateway import Output, Requests, Settings, run
from edgesched.gateway.sleep.appointments import Appointments, SleepingNode
from edgesched.gateway.sleep.calendar import Calendar
from edgesched.model.objectives import Objective
from edgesched.policies import Greedy
from edgesched_export import make_bundle
from edgesched_models import compile_model, load_model, make_choices
from edgesched_sim.world import ModelWorld
from gateway_rig import wait_until
from sensor_rigs import local_broker
from sleeping_rig import WIRING, SleepingNodes
from support import quick_bundle

MODEL = """
[variables.x]
values = ["ok", "bad"]
transition = [[0.998, 0.002], [0.01, 0.99]]
initial = "ok"
[sensors.s]
watches = ["x"]
likelihood = [[0.95, 0.05], [0.15, 0.85]]
[alarms.bad]
variable = "x"
value = "bad"
raise_at = 0.9
clear_at = 0.2
within = 30
"""


@pytest.mark.parametrize("seed", range(10))
def test_the_calendar_gives_the_first_step_that_leaves_every_later_balance_sound(seed):
    rng, booked = random.Random(seed), np.zeros(1000)
    calendar = Calendar(0, rng.uniform(-3, 3))
    calendar.income, calendar.capacity = rng.uniform(0.3, 2), 1e9
    for _ in range(40):
        wish, cost = rng.randrange(1, 60), rng.uniform(0.5, 3)
        left = calendar.balance + calendar.income * np.arange(1000) - booked.cumsum()
        expected = next(step for step in range(wish, 1000) if left[step:].min() >= cost)
        assert calendar.earliest(wish, cost) == expected
        calendar.book(expected, cost)
        booked[expected] += cost


def play(bundle, count, budget, steps, wakes=lambda node, step: node.due <= step, polled=0):
    """For each step: the assets that were read, those that were missed, the cost, and the posteriors."""
    names, sensors = [str(row) for row in range(count + polled)], tuple(bundle.model.sensor_index)
    site, world = Site.load(bundle, names, budget), ModelWorld(bundle.model, 1, len(names))
    nodes = [SleepingNode(name, sensors, name, None) for name in names[:count]]
    for node in nodes:
        site.withhold(node.asset)
    appointments = Appointments(site, nodes)
    appointments.invite(nodes)
    for step in range(1, steps + 1):
        world.advance()
        woken = {
            node: {name: world.read(name, int(node.asset), node.asset) for name in sensors}
            for node in nodes
            if wakes(node, step)
        }
        appointments.wake(woken, in_step=False)
        promised = [node.due for node in nodes]
        readings = {asset: {name: world.read(name, int(asset)) for name in own} for asset, own in site.choose().items()}
        missed = appointments.settle(can_hear=True)
        assert [node.due for node in nodes] == promised
        readings |= {node.asset: each for node, each in woken.items()}
        yield readings, missed, site.cost, site.observe(readings)


def test_the_budget_and_each_alarms_within_hold_beside_polled_assets():
    steps = list(play(quick_bundle(MODEL, budget=0.1), 20, 3, 400, polled=10))
    spent = np.cumsum([len(readings) for readings, *_ in steps])
    assert [cost for _, _, cost, _ in steps] == [len(readings) for readings, *_ in steps]
    assert (spent <= 3 * np.arange(1, 401) + 20).all()  # a burst of wakes is repaid by the polled assets
    assert 0.85 * 1200 < spent[-1] <= 1200
    for asset in map(str, range(20)):
        read_at = [step for step, (readings, *_) in enumerate(steps) if asset in readings]
        assert np.diff([0, *read_at, 400]).max() <= 30


def test_a_suspicious_reading_is_followed_up_sooner_than_a_calm_one():
    steps = list(play(quick_bundle(MODEL, budget=0.1), 20, 2, 300))
    waits = {0: [], 1: []}
    for asset in map(str, range(20)):
        reads = [(at, each[0][asset]["s"], each[3][asset].alarms) for at, each in enumerate(steps) if asset in each[0]]
        for (at, reading, alarms), (then, *_) in pairwise(reads):
            waits[reading] += [then - at] * (not alarms)
    assert np.median(waits[1]) <= 2 < 8 <= np.median(waits[0])


def test_a_node_with_levels_of_its_own_sleeps_as_one_on_the_common_scale_does():
    common = MODEL.replace("likelihood = [[0.95, 0.05], [0.15, 0.85]]", "mean = [0, 3]\nsd = 1")
    own = common + "[sensors.s.levels]\ncommon = { mean = [0], sd = [1] }\nothers = { mean = [0], sd = [9] }\n"
    own += "".join(f"assets.{row} = {{ mean = [{40 * row}], sd = [2] }}\n" for row in range(4))
    wakes = [[list(step[0]) for step in play(quick_bundle(text, budget=0.1), 4, 0.4, 100)] for text in (common, own)]
    assert wakes[1] == wakes[0]


def test_a_late_node_is_charged_once_an_early_one_is_believed_and_one_that_never_wakes_is_dead():
    def wakes(node, step):
        return {"0": False, "1": step >= node.due + node.sleep // 4, "2": step >= node.due - node.sleep // 3}[
            node.asset
        ]

    steps = list(play(quick_bundle(MODEL, budget=0.1), 3, 0.2, 400, wakes))
    reads, last = sum(len(readings) for readings, *_ in steps), steps[-1][3]
    assert {"dead:s", "blind", "blind:bad"} <= set(last["0"].flags)
    assert not any("dead:s" in each[asset].flags for *_, each in steps for asset in "12")
    assert all(each[asset].accepted for readings, _, _, each in steps for asset in readings)
    assert reads < sum(cost for _, _, cost, _ in steps) <= reads + 2 <= 0.2 * 400 + 5


def test_a_lone_node_that_tracks_a_number_keeps_its_budget():
    model = load_model("tank")
    cost = sum(each.cost + each.switch_on_cost for each in model.sensors)
    objective = Objective("error")
    blueprint = Blueprint(model, compile_model(model), make_choices(model, cost / 10, 0), objective, Greedy(objective))
    assert 25 <= sum(len(readings) for readings, *_ in play(make_bundle(blueprint), 1, cost / 10, 400)) <= 40


def run_until(folder, port, is_done, **settings):
    requests = Requests()

    class Watcher(Output):
        def write_site(self, step):
            requests.stop = is_done(step)

    options = {"assets": 3, "budget": 0.5, "period": 0.1, "steps": 1200, "sensors": {"s": WIRING}} | settings
    settings = Settings(quick_bundle(MODEL, budget=0.1), log=folder / "logs", mqtt=local_broker(port), **options)
    totals = run(settings, outputs=[Watcher()], requests=requests)
    assert requests.stop
    return totals


def retained_orders(port):
    orders = {}
    with device(port, "wake/#", lambda _, message: orders.update({message.topic: json.loads(message.payload)})):
        wait_until(lambda: len(orders) == 3)
    return orders


def test_nodes_obey_over_a_lossy_radio_and_a_broker_restart_and_their_alarm_is_raised(tmp_path):
    port, names, restarted = free_port(), ["asset1", "asset2", "asset3"], []
    nodes = SleepingNodes(names, lambda name: int(name == "asset2" and bool(restarted)), 0.1, loss=0.1)
    with ExitStack() as broker:

        def is_done(step):
            if not restarted and all(nodes.orders.values()):
                broker.close()
                restarted.append(broker.enter_context(mosquitto(tmp_path, port)))
            return "asset2" in step.assets and bool(step.assets["asset2"].alarms)

        broker.enter_context(mosquitto(tmp_path, port))
        with nodes.running(port):
            totals = run_until(tmp_path, port, is_done)
        assert set(retained_orders(port)) == {f"wake/{name}" for name in names}
    assert totals.readings <= sum(map(len, nodes.wakes.values()))


def test_a_restarted_gateway_holds_to_what_the_broker_retains(tmp_path):
    port, promised = free_port(), {"wake_at": time.time() + 3600, "sleep": 3600}
    with mosquitto(tmp_path, port), device(port, "none") as client:
        client.publish("wake/asset1", json.dumps(promised), qos=1, retain=True).wait_for_publish(30)
        totals = run_until(
            tmp_path, port, lambda step: any("overslept:s" in each.flags for each in step.assets.values())
        )
        assert retained_orders(port)["wake/asset1"] == promised
    assert totals.readings == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"period": 0}, "period above 0"), ({"sensors": {"s": WIRING | {"wake": "w"}}}, "same wake topic")],
)
def test_what_cannot_be_kept_is_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        run_until(tmp_path, free_port(), None, **settings)
