"""The loop. It is handed its link (inside the stepper), its clock and its outputs."""

from collections.abc import Sequence
from dataclasses import dataclass

from edgesched.gateway.clock import Clock, Pacer
from edgesched.gateway.outputs.base import Output
from edgesched.gateway.problems import Problems
from edgesched.gateway.requests import Requests
from edgesched.gateway.stepper import Stepper

_LONGEST_SLEEP = 0.2  # how soon a request is noticed
_MOST_FOR_PREDICTING = 0.75  # of a period; near 1, catching up takes as long as the time that it makes up
_STALLS_TO_REPORT = 5  # in a row


@dataclass
class Loop:
    stepper: Stepper
    pacer: Pacer
    clock: Clock
    outputs: Sequence[Output]
    requests: Requests
    problems: Problems
    steps_left: float
    budget: float | str | None = None  # as last requested
    _stalls: int = 0  # in a row

    @property
    def is_finished(self) -> bool:
        return self.requests.stop or not self.steps_left

    def run(self) -> None:
        """Step until there are none left, or until something is requested."""
        stepper, pacer, requests = self.stepper, self.pacer, self.requests
        while not (self.is_finished or requests.reload or requests.budget is not self.budget):
            if pacer.period and not self._is_due():
                continue
            pacer.advance()
            step = stepper.step()
            self.steps_left -= 1
            for output in self.outputs:
                output.write_site(step)

    def _is_due(self) -> bool:
        if missed := self.pacer.give_up_missed():
            self._catch_up(missed)
        elif self._stalls:
            self._stalls = 0 if self.pacer.remaining() > 0 else self._stalls
            if not self._stalls:
                self.problems.note("pace", None, "", "Steps are on time again.")
        if self.pacer.remaining() <= 0:
            return True
        self.stepper.idle()
        for output in self.outputs:
            output.idle()
        self.clock.sleep(min(max(self.pacer.remaining(), 0.0), _LONGEST_SLEEP))
        return False

    def _catch_up(self, missed: int) -> None:
        """Predict across the missed steps, unless the filter is so slow that this would only miss more."""
        self._stalls += 1
        for _ in range(min(missed, 2)):  # a second try, as the machine may have been busy
            began = self.clock.monotonic()
            self.stepper.skip(1)
            missed -= 1
            if self.clock.monotonic() - began <= _MOST_FOR_PREDICTING * self.pacer.period:
                self.stepper.skip(missed)
                missed = 0
                break
        if missed or self._stalls >= _STALLS_TO_REPORT:
            cause = "the filter is slower than" if missed else "a step takes longer than"
            reason = f"{cause} the period of {self.pacer.period:g} s"
            self.problems.note("pace", reason, "ALARM: {}, so steps are being missed. Give a longer --period.")
