"""A simulated node on a pseudo-terminal, with its faults and its log of the truth."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from random import Random
from threading import Thread
from time import monotonic, sleep

from edgesched.arrays import Value
from edgesched.errors import InputError
from edgesched.links.serial.framing import LONGEST_FRAME
from edgesched.model import Model
from edgesched.storage.files import check_writable, file_errors
from edgesched_sim.board import Board
from edgesched_sim.faults import Faults, boot_noise
from edgesched_sim.node import Node
from edgesched_sim.sensor_faults import FaultyWorld
from edgesched_sim.shared_world import SharedWorld
from edgesched_sim.terminal import Terminal
from edgesched_sim.world import ModelWorld, World, WorldEnded

LOG_FORMAT = 1
_FIRST_LINE = re.compile(rb'|\{"step": \d+, "readings": .*', re.DOTALL)
_POLL_SECONDS = 0.05
_NO_FAULTS = Faults()


class Simulator:
    """Its port exists once it is made. `serve` answers on it until `stop`, and then removes it."""

    def __init__(
        self,
        model: Model,
        *,
        link: Path | None = None,
        log: Path | None = None,
        seed: int | None = None,
        faults: Faults = _NO_FAULTS,
        device_id: str = "sim",
        world: World | None = None,
        assets: Sequence[str] = (),
    ) -> None:
        """With several `assets`, the node has each sensor of each, named ASSET/SENSOR."""
        if len(assets) > 1:
            world = SharedWorld(model, assets, seed)
            model = world.model
        self._world = FaultyWorld(world or ModelWorld(model, seed), model, faults.fault, faults.length)
        self._node = Node(Board(model, self._world), device_id, self._record)
        if not device_id or len(self._node.greeting("0" * 8)) > LONGEST_FRAME:
            raise InputError(
                f"The device id must not be empty, and all names must fit in {LONGEST_FRAME >> 10} KiB. "
                "For more assets than that, simulate in the gateway itself: `edgesched run --assets N`."
            )
        if faults.unplug_every and link is None:
            raise InputError("--unplug-every needs --link, as the port comes back under another name.")
        if log:
            check_writable(log, ".jsonl")
            _check_is_ours(log)
        self._link, self._log_path, self._faults, self._random = link, log, faults, Random(seed)
        self._is_stopping = False
        self._booting = faults.boot_noise
        self.served = 0  # steps
        self.ending: str | None = None  # why it stopped by itself
        self._terminal: Terminal | None = Terminal(link)
        self.port = str(link or self._terminal.device)
        self._log(b"")

    def stop(self) -> None:
        """Safe in a signal handler, as it takes no lock."""
        self._is_stopping = True

    def serve(self) -> None:
        try:
            while self._terminal and not self._is_stopping:
                if data := self._terminal.read(_POLL_SECONDS):
                    self._answer(self._terminal, data)
        except WorldEnded as reason:
            self.ending = str(reason)
        finally:
            self._pull_plug()

    def _answer(self, terminal: Terminal, data: bytes) -> None:
        faults, before = self._faults, self.served
        if self._booting:  # the first request is lost to the bootloader
            self._booting = False
            terminal.write(boot_noise(self._random))
            return
        lines = self._node.feed(faults.transmit(data, self._random), monotonic())

        def due(every: int) -> bool:
            return every > 0 and self.served // every > before // every

        if due(faults.unplug_every):  # mid-step: sampled, and never answered
            self._pull_plug()
            self._reset()
            self._pause(faults.unplug_for)
            if not self._is_stopping:
                self._terminal = Terminal(self._link)
            return
        if faults.delay and self.served > before:
            self._pause(faults.delay)
        terminal.write(faults.transmit(b"".join(lines), self._random))
        if due(faults.reset_every):
            self._reset()

    def _pause(self, seconds: float) -> None:
        end = monotonic() + seconds
        while not self._is_stopping and (left := end - monotonic()) > 0:
            sleep(min(left, _POLL_SECONDS))

    def _pull_plug(self) -> None:
        terminal, self._terminal = self._terminal, None
        if terminal:
            terminal.close()

    def _reset(self) -> None:
        self._node.reset()
        self._booting = self._faults.boot_noise

    def _record(self, step: int, readings: dict[str, Value]) -> None:
        """Written before the reply, so that no gateway has a reading which this log lacks."""
        self.served += 1
        if self._log_path:
            entry = {"step": step, "readings": readings, "truth": self._world.truth, "format": LOG_FORMAT}
            self._log(json.dumps(entry).encode() + b"\n")

    def _log(self, line: bytes) -> None:
        """Appends, so that a restarted simulator keeps the truth of the steps before."""
        if self._log_path:
            with file_errors(self._log_path, "write"), open(self._log_path, "ab", buffering=0) as log:
                log.write(line)

    @contextmanager
    def in_background(self) -> Iterator["Simulator"]:
        """Serve from a thread, for the length of a `with` block."""
        thread = Thread(target=self.serve, daemon=True)
        thread.start()
        try:
            yield self
        finally:
            self.stop()
            thread.join()


def _check_is_ours(log: Path) -> None:
    """It is appended to, and lines of ours would spoil any other file."""
    if log.is_file():
        with file_errors(log, "read"), open(log, "rb") as file:
            if not _FIRST_LINE.fullmatch(file.read(100)):
                raise InputError(f"{log}: exists, and is not a log from `edgesched sim`. Give --log another name.")
