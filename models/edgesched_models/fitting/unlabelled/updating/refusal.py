"""Refusing an update, and the test on held-out time that every kind of update must pass."""

from dataclasses import dataclass

from edgesched.model import Variable

_FEWEST_READINGS = 10


class Refusal(Exception):
    """Its text completes "The update is refused: "."""

    @classmethod
    def of_swap(cls, variable: Variable, value: int, other: int) -> "Refusal":
        return cls(
            f"it would swap the states' meanings: {variable.name} = {variable.values[value]} would read as "
            f"{variable.values[other]} does now. Check the sensors' wiring and units, and any labels or events. "
            "If they are right, fit a new model."
        )


@dataclass(frozen=True)
class HeldOut:
    readings: int
    before: float  # their log-likelihood by the old model
    after: float

    @property
    def gain(self) -> float:
        """In nats a reading."""
        return (self.after - self.before) / self.readings

    def as_json(self) -> dict[str, float]:
        return {"readings": self.readings, "gain": self.gain}

    def require_no_loss(self) -> None:
        if self.readings < _FEWEST_READINGS:
            raise Refusal("there is too little data since the sensors last moved to test it on. Log for longer.")
        if self.gain < -1e-9:
            raise Refusal(
                f"it is worse on held-out time, by {-self.gain:.2g} nats a reading over {self.readings:,} readings. "
                "If `edgesched check` finds a misfit, log for longer, or start after the change with --from."
            )
