"""Asking a node until it answers. Every request is safe to repeat, so the only question is when."""

from time import monotonic

from edgesched.links.port import Port
from edgesched.links.serial.messages import Bye, Data, Decoder, Gone, Greeting, Hello, StepRequest

_FIRST_PATIENCE = 0.05  # seconds of quiet before a request is repeated
_LEAST_PATIENCE = 0.0005
_TRIES = 8  # that fit in a step's time, however patient it has become


class Asker:
    """Learns its patience: losses shorten it, and answers that come twice lengthen it.

    So a clean line carries one request a step, and a bad one is retried about as fast as it can answer.
    """

    def __init__(self, timeout: float, baud: int) -> None:
        self._decoder = Decoder()
        sending = min(640 / baud, timeout / 3)  # 64 bytes; over USB or a pty they take less than the baud rate says
        self._most_patience = max(timeout / _TRIES, sending)
        self._patience = min(_FIRST_PATIENCE, self._most_patience)
        self._slowed_by: set[bool] = set()  # in this request: a repeat of its own answer (True), or of an older one
        self.copies = 0  # of the last request
        self.heard_noise = False  # during the last request: bytes, but no message
        self.heard_late = False  # during the last request: the answer to an earlier step

    def ask(self, port: Port, request: Hello | StepRequest | Bye, deadline: float) -> Greeting | Data | Gone | None:
        """The node's answer to this very request, or None at the deadline."""
        line, wait = request.encode(), self._patience
        self.copies, self.heard_noise, self.heard_late, self._slowed_by = 0, False, False, set()
        now = repeat_at = monotonic()
        while True:
            if now >= repeat_at:
                port.write(line)
                self.copies += 1
                if self.copies > 2:
                    wait = min(1.5 * wait, self._most_patience)
                repeat_at = now + wait
            data = port.read(min(repeat_at, deadline) - now)
            if data and (answer := self._find_answer(data, request)):
                if self.copies > 1 and isinstance(answer, Data):
                    self._patience = max(0.7 * self._patience, _LEAST_PATIENCE)
                return answer
            now = monotonic()
            if now >= deadline:
                return None
            if data and self._decoder.mid_frame:  # a long answer on a slow line
                repeat_at = now + max(wait, self._patience)

    def _find_answer(self, data: bytes, request: Hello | StepRequest | Bye) -> Greeting | Data | Gone | None:
        messages = self._decoder.feed(data)
        self.heard_noise = not messages
        answer: Greeting | Data | Gone | None = None
        for message in messages:
            if message.session != request.session:
                continue
            if isinstance(message, Data):
                is_own = isinstance(request, StepRequest) and message.step == request.step
                self.heard_late |= not is_own
                if answer is None and is_own:
                    answer = message
                elif is_own not in self._slowed_by:  # once each, as one hiccup brings many repeats
                    self._slowed_by.add(is_own)
                    self._patience = min(2 * self._patience, self._most_patience)
            elif isinstance(message, Greeting) and isinstance(request, Hello):
                answer = message
            elif isinstance(message, Gone) and not isinstance(request, Hello):
                answer = answer or message
        return answer
