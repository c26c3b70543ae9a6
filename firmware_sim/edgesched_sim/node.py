"""The node's side of the native protocol. There is no I/O here, and the time is passed in."""

import math
import secrets
from collections.abc import Callable

from edgesched.arrays import Value
from edgesched.links.serial.messages import (
    Bye,
    Data,
    Decoder,
    Gone,
    Greeting,
    Hello,
    Status,
    StepRequest,
    steps_between,
)
from edgesched_sim.board import Board

OnSample = Callable[[int, dict[str, Value]], None]
"""Told the step and the readings, once for each step that is sampled, before the reply is sent."""


class Node:
    def __init__(self, board: Board, device_id: str, on_sample: OnSample) -> None:
        self._board, self._device_id, self._on_sample = board, device_id, on_sample
        self._lease_ends, self._lapses = math.inf, 0
        self.reset()

    def reset(self) -> None:
        """Forget everything, as after a power cut. The world goes on."""
        self._boot = secrets.token_hex(4).upper()
        self._decoder = Decoder()
        self._begin(None)

    def greeting(self, session: str) -> bytes:
        return Greeting(session, self._device_id, self._boot, self._board.world.control, self._board.sensors).encode()

    def feed(self, data: bytes, now: float) -> list[bytes]:
        """The lines to send in answer to these bytes."""
        if now >= self._lease_ends:  # nobody can see a simulated sensor go off any sooner
            self._lease_ends, self._lapses = math.inf, self._lapses + 1
            self._board.power_off()
        lines = []
        for message in self._decoder.feed(data):
            if isinstance(message, StepRequest) and message.session == self._session:
                lines += self._answer(message, now)
            elif isinstance(message, Hello):
                if message.session != self._session:
                    self._begin(message.session)
                lines.append(self.greeting(message.session))
            elif isinstance(message, StepRequest | Bye):
                if message.session == self._session:
                    self._begin(None)
                lines.append(Gone(message.session).encode())
        return lines

    def _begin(self, session: str | None) -> None:
        self._session, self._lapses, self._lease_ends = session, 0, math.inf
        self._cached: bytes | None = None
        self._board.power_off()

    def _answer(self, request: StepRequest, now: float) -> list[bytes]:
        board = self._board
        if self._cached and (ahead := steps_between(board.step, request.step)) <= 0:
            return [self._cached] if ahead == 0 else []
        powered = {place: name for place, name in enumerate(board.sensors) if request.mask >> place & 1}
        sampled = board.serve(request.step, list(powered.values()))
        readings = {name: reading for name, reading in sampled.items() if reading is not None}
        results = {
            place: str(readings[name]) if name in readings else Status.FAULT if name in sampled else Status.WARMING
            for place, name in powered.items()
        }
        self._lease_ends = now + request.lease_ms / 1000
        self._cached = Data(request.session, request.step, self._lapses, board.world.control, results).encode()
        self._on_sample(request.step, readings)
        return [self._cached]
