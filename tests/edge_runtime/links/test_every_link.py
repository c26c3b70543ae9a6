"""What every kind of link promises, alone and beside another."""

import gc
import threading
import tracemalloc
from itertools import count

import pytest

from edgesched.links import connection
from edgesched.links.base import Delivery, Reply
from edgesched.links.mqtt import broker
from gateway_rig import wait_until
from link_rigs import descriptors, model_with
from sensor_rigs import RIGS, linked

every_rig = pytest.mark.parametrize("kind", RIGS)


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(broker, "_RETRY_SECONDS", (0.05, 0.1))
    monkeypatch.setattr(connection, "_REOPEN_AFTER_SECONDS", (0.1, 0.1))


class Steps:
    def __init__(self, rig, links, sensors=("level",)):
        self.rig, self.links, self.sensors, self.numbers = rig, links, sensors, count(1)

    def ask(self):
        return self.links.exchange(next(self.numbers), {"": self.sensors}).get("", Reply(Delivery.ANSWERED))

    def is_read(self):
        """With a value that no earlier step had. A busy host may cost a reading, but never gives another."""
        value = next(self.numbers)
        self.rig.set(value, self.links)
        reading = self.ask().readings.get("level")
        assert reading in (value, None)
        return reading == value


@every_rig
def test_a_reading_is_that_of_its_own_step_and_comes_once(kind, tmp_path):
    rig = kind(tmp_path)
    with rig.working(), linked(tmp_path, **rig.settings) as links:
        steps = Steps(rig, links)
        assert sum(steps.is_read() for _ in range(20)) >= 10
        assert not any(reply.readings for reply in links.exchange(1000, {}).values())


@every_rig
def test_a_broken_sensor_gives_no_reading_then_recovers_by_itself_and_leaks_nothing(kind, tmp_path):
    rig, before = kind(tmp_path), (descriptors(), threading.active_count())
    first = rig.working()
    first.__enter__()
    with linked(tmp_path, period=0.5, **rig.settings) as links:
        steps, held = Steps(rig, links), []
        wait_until(steps.is_read)
        first.__exit__(None, None, None)
        for _ in range(3):
            assert steps.ask().readings == {}
            with rig.working():
                wait_until(steps.is_read)
                gc.collect()  # the rig's own clients hold sockets until then
                held.append(descriptors())
    assert held[-1] <= held[0] + 1  # a thread may be about to close one
    del links, steps, rig
    wait_until(lambda: gc.collect() >= 0 and descriptors() <= before[0] and threading.active_count() <= before[1])


@every_rig
def test_memory_is_flat(kind, tmp_path):
    def held_after(repeats):
        for _ in range(repeats):
            steps.is_read()
        gc.collect()
        ours = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/edgesched/*")])
        return len(ours.traces)

    rig = kind(tmp_path)
    with rig.working(), linked(tmp_path, **rig.settings) as links:
        steps = Steps(rig, links)
        tracemalloc.start()
        try:
            early, late = held_after(10), held_after(60)
        finally:
            tracemalloc.stop()
    assert late - early < 30  # objects


@every_rig
def test_a_link_that_is_down_costs_another_nothing(kind, tmp_path):
    rig = kind(tmp_path)
    (tmp_path / "other.txt").write_text("5")
    settings = rig.settings
    settings["sensors"] = settings.get("sensors", {}) | {"other": {"file": "other.txt"}}
    first = rig.working()
    first.__enter__()
    with linked(tmp_path, model_with("level", "other"), period=0.5, **settings) as links:
        steps = Steps(rig, links, ("level", "other"))
        wait_until(steps.is_read)
        first.__exit__(None, None, None)
        replies = [steps.ask() for _ in range(4)]
        with rig.working():
            wait_until(steps.is_read)
    assert [(reply.readings, reply.delivery_of("other")) for reply in replies] == [
        ({"other": 5}, Delivery.ANSWERED)
    ] * 4
    if "port" in settings or "ask" in settings["sensors"]["level"]:
        assert not any(reply.flags or reply.delivery_of("level") is Delivery.ANSWERED for reply in replies)
