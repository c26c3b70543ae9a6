"""The Arduino library, compiled for an Uno and a Mega, and run in simavr."""

import json
import queue
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from edgesched.links.serial.messages import Bye, Gone
from edgesched_models import load_model
from edgesched_sim.conformance import conform
from edgesched_sim.examiner import Examiner
from link_rigs import FLOW, HEAT, SLOW, byte_damage, link_to, proxy, until_answered
from support import ROOT, background, quick_bundle, require_program, require_rig, run_cli


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    require_program("avr-g++")
    require_rig(Path("/usr/include/simavr").exists(), "libsimavr-dev")
    require_rig(Path("/usr/share/arduino/hardware/arduino/avr").exists(), "arduino-core-avr")
    folder = tmp_path_factory.mktemp("firmware")
    make = [require_program("make"), "-sC", ROOT / "firmware_sim/arduino", f"BUILD={folder}"]
    subprocess.run(make, check=True)
    subprocess.run([*make, f"SKETCH={Path(__file__).with_name('Awkward.ino')}"], check=True)
    subprocess.run([*make, "BOARD=mega", f"BUILD={folder / 'mega'}"], check=True)
    return folder


class Uno:
    def __init__(self, process):
        self._process, self._lines, self._high = process, queue.Queue(), set()
        self.port = next(line for line in process.stdout if line.startswith("port ")).split()[1]
        threading.Thread(target=lambda: [self._lines.put(line.split()) for line in process.stdout]).start()

    def order(self, command):
        print(command, file=self._process.stdin, flush=True)
        while self.next_event() != ["ok"]:
            pass

    def next_event(self):
        words = self._lines.get(timeout=20)
        if words[0] == "pin":
            (self._high.add if words[2] == "1" else self._high.discard)(int(words[1]))
        return words

    def high_pins(self):
        self.order("")
        return self._high


@contextmanager
def running(build, sketch, *bootloader):
    command = [build / "rig", build / f"{sketch}.elf", *bootloader]
    with background(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Uno(process)


def test_the_example_passes_the_conformance_suite(build):
    with running(build, "Station") as uno:
        assert [each for each in conform(uno.port, timeout=4, model=load_model("station")) if each.failure] == []


def stock_bootloader(board, folder):
    sources = Path("/usr/share/arduino/hardware/arduino/avr/bootloaders")
    if board == "mega":
        return sources / "stk500v2/stk500boot_v2_mega2560.hex"
    # Debian's image of the Uno's runs past the end of the flash, so its source is built for a larger boot section.
    options = (
        "-mmcu=atmega328p -Os -w -DF_CPU=16000000L -DBAUD_RATE=115200 -DLED_START_FLASHES=3 -nostartfiles -nostdlib"
    )
    placing = ["-Wl,--section-start=.text=0x7c00,--section-start=.version=0x7ffe", "-o", folder / "boot.elf"]
    subprocess.run(["avr-gcc", *options.split(), *placing, sources / "optiboot/optiboot.c"], check=True)
    subprocess.run(["avr-objcopy", "-j", ".text", "-O", "ihex", folder / "boot.elf", folder / "boot.hex"], check=True)
    return folder / "boot.hex"


@pytest.mark.parametrize("board", ["uno", "mega"])
def test_a_board_that_resets_into_its_stock_bootloader_is_read_at_a_period_of_a_second(build, board, tmp_path):
    with (
        running(build / "mega" if board == "mega" else build, "Station", stock_bootloader(board, tmp_path)) as rig,
        link_to(rig.port, load_model("station"), period=1) as link,
    ):
        link.open()
        _, reply = until_answered(link, 1, ["gas", "hygrometer"], seconds=120)
        assert (reply.readings, rig.high_pins() - {13}) == ({"hygrometer": 0}, {2, 5})  # 13 is the bootloader's lamp


def test_run_logs_the_voltages_on_the_pins_through_a_damaged_line(build, tmp_path):
    (tmp_path / "station.msgpack").write_bytes(quick_bundle("station").contents.to_bytes())
    # The board's replies pass a byte at a time, so their damage is by the byte.
    with running(build, "Station") as uno, proxy(uno.port, byte_damage(0.1, 1), byte_damage(0.003, 2)) as port:
        for channel, millivolts in enumerate([5000, 0, 1000, 4000]):
            uno.order(f"adc {channel} {millivolts}")
        options = ["--port", port, "--period", 0, "--steps", 40, "--timeout", 5, "--log", "-"]
        result = run_cli("run", "--bundle", "station.msgpack", *options, cwd=tmp_path)
        assert uno.high_pins() == set()
    steps = [json.loads(line) for line in result.stdout.splitlines()[1:]]
    pairs = {pair for step in steps for pair in step["readings"].items()}
    assert len(steps) == 40
    assert not any("no_reply" in step["flags"] for step in steps)
    assert set() < pairs <= {("hygrometer", 100), ("light_scatter", 0), ("particulates", 204), ("gas", "high")}


def test_pins_go_off_before_others_go_on_and_when_the_lease_runs_out(build):
    with running(build, "Station") as uno:
        node = Examiner(uno.port, 115200, 10)
        node.step(1, mask=0b1000)
        node.step(2, mask=0b0100, lease_ms=100)
        assert [" ".join(uno.next_event()) for _ in range(4)] == ["pin 5 1", "pin 5 0", "pin 4 1", "pin 4 0"]
        node.step(3, mask=0b0011)
        assert uno.high_pins() == {2, 3}
        node.expect(Bye(node.session).encode(), Gone)
        assert uno.high_pins() == set()
        node.close()


def test_names_numbers_controls_and_shared_pins_work_as_documented(build):
    with running(build, "Awkward") as uno, link_to(uno.port, device_id="bench 100%", timeout=10) as link:
        assert link.open() == "?"
        assert uno.high_pins() == {7}
        replies = [link.exchange(step, [HEAT, FLOW]) for step in range(1, 9)]
        assert uno.high_pins() == {6}
    assert [reply.readings.get(HEAT) for reply in replies] == [-0.005, -(2**31), -2.68, 0, *[None] * 4]
    assert [reply.control for reply in replies] == ["open *valve*", "?"] * 4
    assert {reply.readings[FLOW] for reply in replies} == {"é=ü!fault"}


def test_a_reset_is_noticed_and_restarts_the_warm_up(build):
    with running(build, "Awkward") as uno, link_to(uno.port, timeout=10) as link:
        link.open()
        assert [link.exchange(step, [SLOW]).readings for step in (1, 2, 3)] == [{}, {}, {SLOW: 7}]
        uno.order("reset")
        _, reply = until_answered(link, 4, [SLOW])
    assert (reply.readings, reply.power_lost, reply.flags) == ({}, True, ("node_reset",))
