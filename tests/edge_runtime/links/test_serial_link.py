import os
import select
import socket
import time
from types import SimpleNamespace

import pytest

from edgesched.errors import LinkError
from edgesched.links import connection
from edgesched.links import port as port_module
from edgesched.links.base import Delivery
from edgesched.links.serial import booting
from edgesched.links.serial import link as serial
from edgesched.links.serial.asking import Asker
from edgesched.links.serial.framing import frame
from edgesched.links.serial.messages import Data, Decoder, StepRequest
from edgesched_models import load_model
from edgesched_sim.board import Board
from edgesched_sim.node import Node
from edgesched_sim.world import ModelWorld
from link_rigs import (
    AWKWARD,
    FLOW,
    HEAT,
    SLOW,
    bare_pty,
    byte_damage,
    descriptors,
    link_to,
    model_with,
    node,
    proxy,
    repeating,
    samples,
    until_answered,
)


@pytest.fixture
def quick_start(monkeypatch):
    monkeypatch.setattr(serial, "START_SECONDS", 0.1)
    monkeypatch.setattr(booting, "FIRST_WORD_SECONDS", 0.03)
    monkeypatch.setattr(booting, "BOOT_SECONDS", 0)


def rewriting(change):
    """For a proxy: re-encodes each message after `change`."""
    decoder = Decoder()
    return lambda data: b"".join(change(message).encode() for message in decoder.feed(data))


def test_awkward_names_readings_and_controls_arrive_as_the_world_gave_them(tmp_path):
    world = ModelWorld(AWKWARD, seed=1)
    with node(tmp_path) as sim, link_to(sim.port) as link:
        assert link.open() == world.control
        for step in range(1, 100):
            world.advance()
            reply = link.exchange(step, [FLOW, HEAT])
            assert repr(reply.readings) == repr({FLOW: world.read(FLOW), HEAT: world.read(HEAT)})
            assert (reply.control, reply.flags, reply.power_lost) == (world.control, (), False)


def test_a_node_may_have_more_sensors_in_another_order(tmp_path):
    names = [f"sensor number {index} with a long name" for index in range(200)]
    with node(tmp_path, model_with(*names)) as sim, link_to(sim.port, model_with(*names[:60:-2])) as link:
        link.open()
        readings = link.exchange(1, names[:60:-2]).readings
    assert len(readings) == 70
    assert readings == samples(tmp_path)[0]["readings"]


@pytest.mark.parametrize("damaged_by", ["simulator", "proxy"])
def test_damage_gives_no_wrong_reading_and_samples_nothing_twice(tmp_path, damaged_by):
    own, other = (0.1, 0) if damaged_by == "simulator" else (0, 0.1)
    with (
        node(tmp_path, corrupt=own) as sim,
        proxy(sim.port, byte_damage(other, 1), byte_damage(other, 2)) as port,
        link_to(port) as link,
    ):
        link.open()
        readings = [link.exchange(step, [FLOW, HEAT]).readings for step in range(1, 401)]
    assert [sample["step"] for sample in samples(tmp_path)] == list(range(1, 401))
    assert readings == [sample["readings"] for sample in samples(tmp_path)]


def test_a_slow_node_on_a_clean_line_soon_gets_one_request_a_step(tmp_path):
    requests = []
    with (
        node(tmp_path, delay=0.08) as sim,
        proxy(sim.port, outward=lambda data: requests.append(data) or data) as port,
        link_to(port, timeout=20) as link,
    ):
        link.open()
        assert all(link.exchange(step, [HEAT]).readings for step in range(1, 15))
    copies = [message.step for message in Decoder().feed(b"".join(requests)) if isinstance(message, StepRequest)]
    assert min(copies.count(step) for step in range(1, 15)) == 1
    assert len(samples(tmp_path)) == 14


def test_a_late_reply_is_not_taken_for_the_next_step(tmp_path):
    held = []

    def one_behind(data):
        if b"DATA" not in data:
            return data
        held.append(data)
        return held[0]

    with node(tmp_path) as sim, proxy(sim.port, inward=one_behind) as port, link_to(port, timeout=0.4) as link:
        link.open()
        assert link.exchange(1, [HEAT]).readings
        late = link.exchange(2, [HEAT])
    assert (late.delivery, late.readings, late.control) == (Delivery.LOST, {}, None)


@pytest.mark.parametrize(("period", "allowed"), [(0.01, [0.018, 0.008]), (1, [0.8, 0.8]), (60, [5, 5]), (0, [1, 1])])
def test_a_step_waits_no_longer_than_its_period_allows(tmp_path, monkeypatch, period, allowed):
    deadlines = []
    with node(tmp_path) as sim, link_to(sim.port, period=period) as link:
        link.open()
        monkeypatch.setattr(serial, "monotonic", lambda: 0.0)
        monkeypatch.setattr(Asker, "ask", lambda self, port, request, deadline: deadlines.append(deadline))
        assert [link.exchange(step, [HEAT]).delivery for step in (1, 2)] == [Delivery.LOST] * 2
    assert deadlines[:2] == pytest.approx(allowed)


def test_a_restarted_gateway_gets_a_fresh_sample_of_the_same_step(tmp_path):
    readings = []
    with node(tmp_path) as sim, proxy(sim.port, outward=lambda data: b"" if b"BYE" in data else data) as port:
        for _ in range(2):
            with link_to(port) as link:
                link.open()
                readings.append(link.exchange(1, [HEAT]).readings)
    assert readings == [sample["readings"] for sample in samples(tmp_path)]
    assert readings[0] != readings[1]


def test_a_reset_between_steps_is_flagged_and_restarts_the_warm_up(tmp_path):
    with node(tmp_path, reset_every=3) as sim, link_to(sim.port) as link:
        link.open()
        assert [len(link.exchange(step, [SLOW]).readings) for step in (1, 2, 3)] == [0, 0, 1]
        _, reply = until_answered(link, 4, [SLOW])
    assert (reply.readings, reply.power_lost, reply.flags) == ({}, True, ("node_reset",))


def test_a_step_sampled_just_before_a_reset_is_not_sampled_again(tmp_path):
    def lose_readings(data):
        return b"" if b"DATA" in data else data

    with node(tmp_path, reset_every=1) as sim, proxy(sim.port, inward=lose_readings) as port, link_to(port) as link:
        link.open()
        assert link.exchange(1, [HEAT]).delivery is Delivery.LOST
    assert len(samples(tmp_path)) == 1


def test_an_expired_lease_is_reported_once_and_restarts_the_warm_up(tmp_path):
    shorten = rewriting(
        lambda sent: sent._replace(lease_ms=0) if isinstance(sent, StepRequest) and sent.step == 3 else sent
    )
    with node(tmp_path) as sim, proxy(sim.port, outward=shorten) as port, link_to(port) as link:
        link.open()
        replies = [link.exchange(step, [SLOW]) for step in range(1, 7)]
    assert [len(reply.readings) for reply in replies] == [0, 0, 1, 0, 0, 1]
    assert [(step, each.flags) for step, each in enumerate(replies, 1) if each.power_lost] == [(4, ("lease_expired",))]


def test_an_absent_port_is_reported_once_does_not_spin_and_is_found_later(tmp_path, quick_start):
    notes = []
    with link_to(tmp_path / "port", notes=notes) as link:
        assert link.open() is None
        start = time.monotonic()
        assert {link.exchange(step, [HEAT]).delivery for step in (1, 2, 3)} == {Delivery.CLOSED}
        assert time.monotonic() - start > 0.25
        assert len(notes) == 1
        assert "does not exist" in notes[0]
        with node(tmp_path, boot_noise=True):
            assert until_answered(link, 4, [HEAT])[1].readings
    assert "is answering" in notes[-1]


@pytest.mark.parametrize(("noise", "words"), [(b"", "does not answer"), (b"\xf0$\x03*x\n", "only noise")])
def test_a_silent_or_noisy_port_is_reported_and_does_not_spin(quick_start, noise, words):
    notes = []
    with bare_pty() as (ours, port), link_to(port, notes=notes) as link:
        with repeating(lambda: (os.write(ours, noise), time.sleep(0.005))):
            link.open()
            start = time.monotonic()
            assert link.exchange(1, [HEAT]).delivery is Delivery.CLOSED
        assert time.monotonic() - start > 0.09
    assert any(words in each for each in notes)


def test_a_port_that_goes_silent_is_reopened(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "_REOPEN_AFTER_SECONDS", (0.1, 0.1))
    with link_to(tmp_path / "port", timeout=0.1) as link, node(tmp_path, delay=60):
        link.open()
        assert link.exchange(1, [HEAT]).delivery is Delivery.LOST
        with node(tmp_path):  # takes over the path, while the old descriptor stays valid and silent
            assert "node_reset" in until_answered(link, 2, [HEAT])[1].flags


def test_unplugging_mid_step_loses_that_step_and_leaks_nothing(tmp_path):
    with node(tmp_path, unplug_every=2, unplug_for=0) as sim, link_to(sim.port) as link:
        link.open()
        step, counts = 0, set()
        for _ in range(20):
            step, reply = until_answered(link, step + 1, [HEAT])
            assert reply.readings == samples(tmp_path)[-1]["readings"]
            counts.add(descriptors())
            step += 1
            assert link.exchange(step, [HEAT]).delivery is Delivery.LOST
    assert len(counts) == 1


def test_a_board_with_other_sensors_is_refused(tmp_path):
    with (
        node(tmp_path, model_with("flow", "oil")) as sim,
        link_to(sim.port, model_with("oil", "current")) as link,
        pytest.raises(LinkError, match=r"has sensors \[flow, oil\], but plain needs \[current\] too"),
    ):
        link.open()
    assert not samples(tmp_path)


def test_a_board_with_another_id_is_refused_at_the_start_and_when_swapped_in(tmp_path):
    with link_to(tmp_path / "port") as link:
        with node(tmp_path, device_id="north") as sim:
            with link_to(sim.port, device_id="south") as other, pytest.raises(LinkError, match="'north', not 'south'"):
                other.open()
            link.open()
        with node(tmp_path, device_id="east"), pytest.raises(LinkError, match="'east', not 'north'"):
            until_answered(link, 1, [HEAT])


def test_a_second_gateway_is_refused_and_does_not_disturb_the_first(tmp_path):
    with node(tmp_path) as sim, link_to(sim.port) as first, link_to(sim.port) as second:
        first.open()
        with pytest.raises(LinkError, match="second gateway"):
            second.open()
        assert first.exchange(1, [HEAT]).flags == ()


def test_a_second_reader_is_named_and_not_taken_for_an_unplugging(tmp_path, monkeypatch):
    def robbed(*watched):
        ready = select.select(*watched)
        if ready[0]:
            os.read(thief.fileno(), 4096)
        return ready

    notes = []
    with (
        node(tmp_path) as sim,
        link_to(sim.port, notes=notes) as link,
        open(os.open(sim.port, os.O_RDONLY | os.O_NOCTTY), "rb") as thief,
    ):
        link.open()
        with monkeypatch.context() as patch:
            patch.setattr(port_module, "select", SimpleNamespace(**vars(select) | {"select": robbed}))
            assert link.exchange(1, [HEAT]).delivery is Delivery.LOST
        assert until_answered(link, 2, [HEAT])[1].flags == ()
    assert ["another program" in note for note in notes] == [True]


def test_a_node_that_answers_too_late_for_each_step_is_not_called_silent(tmp_path):
    notes = []
    with node(tmp_path, delay=0.15) as sim, link_to(sim.port, notes=notes, timeout=0.1) as link:
        link.open()
        for step in range(1, 12):
            link.exchange(step, [HEAT])
    assert any("later than the 0.1 s" in note for note in notes)


def test_a_newer_protocol_is_named(tmp_path):
    decoder = Decoder()

    def newer(data):
        return b"".join(frame(f"NODE 2 {message.session} {{new}}") for message in decoder.feed(data))

    with (
        node(tmp_path) as sim,
        proxy(sim.port, inward=newer) as port,
        link_to(port) as link,
        pytest.raises(LinkError, match="version 2"),
    ):
        link.open()


def test_a_strange_control_is_unknown_and_an_unasked_reading_is_dropped(tmp_path):
    strange = rewriting(lambda got: got._replace(control="x", results={0: "1"}) if isinstance(got, Data) else got)
    with node(tmp_path) as sim, proxy(sim.port, inward=strange) as port, link_to(port) as link:
        link.open()
        reply = link.exchange(1, [HEAT])
    assert (reply.control, reply.readings, reply.flags) == (None, {}, ("invalid_control", f"fault:{HEAT}"))


@pytest.mark.parametrize(
    "port", [__file__, "/", os.devnull, "nosuch://x", "socket://127.0.0.1", "rfc2217://127.0.0.1:x"]
)
def test_what_can_never_be_a_port_is_refused(port):
    with link_to(port) as link, pytest.raises(LinkError, match="port"):
        link.open()


def test_a_pyserial_url_works():
    model = load_model("bag10")
    far = Node(Board(model, ModelWorld(model, 1)), "remote", lambda *_: None)
    with socket.create_server(("127.0.0.1", 0)) as server:
        sockets = [server]

        def serve():
            for ready in select.select(sockets, [], [], 0.02)[0]:
                if ready is server:
                    sockets.append(server.accept()[0])
                else:
                    ready.sendall(b"".join(far.feed(ready.recv(4096), 0)))

        with repeating(serve), link_to(f"socket://127.0.0.1:{server.getsockname()[1]}", model) as link:
            assert link.open().startswith("repair")
            assert list(link.exchange(1, ["node_2"]).readings) == ["node_2"]
        sockets[1].close()
