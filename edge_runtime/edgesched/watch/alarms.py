"""The model's alarms, with hysteresis."""

from collections.abc import Sequence
from itertools import accumulate

from edgesched.model import Model

RAISED, CLEARED = "alarm_raised:", "alarm_cleared:"


class Alarms:
    def __init__(self, model: Model, raised: Sequence[str] = ()) -> None:
        """`raised` carries over from before a restart or reload. Those that the model lacks clear in the next step."""
        starts = [0, *accumulate(len(variable.values) for variable in model.variables)]
        self._alarms = model.alarms
        self.places = {alarm.name: starts[alarm.variable] + alarm.value for alarm in model.alarms}
        self.raised = tuple(raised)

    def update(self, marginals: Sequence[float], *, may_clear: bool = True) -> tuple[str, ...]:
        """A flag for each alarm that these marginals raise or clear."""
        before = self.raised
        if not (before or self._alarms):
            return ()
        self.raised = tuple(
            alarm.name
            for alarm in self._alarms
            if marginals[self.places[alarm.name]] >= (alarm.clear_at if alarm.name in before else alarm.raise_at)
            or (alarm.name in before and not may_clear)
        )
        return (
            *(CLEARED + name for name in before if name not in self.raised),
            *(RAISED + name for name in self.raised if name not in before),
        )
