"""The faults that a simulated node can be given."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from edgesched.arrays import Value
from edgesched.errors import InputError, unknown_name
from edgesched.links.roster import reading_from_text
from edgesched.model import Model
from edgesched_sim.world import World


@dataclass(frozen=True)
class Faults:
    corrupt: float = 0.0  # the chance for each frame, in each direction
    drop: float = 0.0  # likewise
    delay: float = 0.0  # seconds before each step's reply
    boot_noise: bool = False
    reset_every: int = 0  # steps served; 0 is never
    unplug_every: int = 0
    unplug_for: float = 1.0  # seconds
    stuck: tuple[str, ...] = ()  # each SENSOR, or SENSOR=READING
    dead: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        limits = {"corrupt": 1, "drop": 1, "delay": 3600, "unplug_for": 3600}
        for name, most in (limits | dict.fromkeys(("reset_every", "unplug_every"), math.inf)).items():
            if not 0 <= getattr(self, name) <= most:
                raise InputError(f"--{name.replace('_', '-')} is {getattr(self, name)}; it must be from 0 to {most}.")

    def transmit(self, data: bytes, random: Random) -> bytes:
        """What is left of these lines at the other end of the wire."""
        if not (self.drop or self.corrupt):
            return data
        kept = [line for line in data.splitlines(keepends=True) if random.random() >= self.drop]
        return b"".join(damage(line, random) if random.random() < self.corrupt else line for line in kept)


def damage(line: bytes, random: Random) -> bytes:
    """The line with a flipped bit, a lost byte, added bytes, a burst of noise, or its end cut off."""
    at = random.randrange(len(line))
    head, tail = line[:at], line[at + 1 :]
    noise = random.randbytes(random.randint(1, 8))
    flipped = bytes([line[at] ^ 1 << random.randrange(8)])
    return head + random.choice([flipped + tail, tail, noise + line[at:], noise + tail[len(noise) - 1 :], b""])


def boot_noise(random: Random) -> bytes:
    """What a bootloader at another speed, a banner and half a line look like."""
    return random.randbytes(random.randint(16, 200)) + b"\r\nbooting...\r\n$DATA 0000"


class FaultyWorld:
    """A world seen through sensors of which some are stuck or dead."""

    def __init__(self, world: World, model: Model, stuck: Sequence[str], dead: Sequence[str]) -> None:
        self._world = world
        self._stuck = dict(_parse_stuck(model, text) for text in stuck)  # None: at its first reading
        self._dead = {_known(model, name, "--dead") for name in dead}

    @property
    def control(self) -> str | None:
        return self._world.control

    @property
    def truth(self) -> dict[str, Value]:
        return self._world.truth

    def advance(self, steps: int = 1) -> None:
        self._world.advance(steps)

    def read(self, sensor: str) -> Value | None:
        if sensor in self._dead:
            return None
        if sensor not in self._stuck:
            return self._world.read(sensor)
        if self._stuck[sensor] is None:
            self._stuck[sensor] = self._world.read(sensor)
        return self._stuck[sensor]


def _known(model: Model, name: str, option: str) -> str:
    if name not in model.sensor_index:
        raise InputError(f"{option}: {unknown_name('sensor', name, model.sensor_index)}")
    return name


def _parse_stuck(model: Model, text: str) -> tuple[str, Value | None]:
    """A name may itself hold `=`, so the longest name that fits is meant."""
    fitting = [name for name in model.sensor_index if f"{text}=".startswith(f"{name}=")]
    name = _known(model, max(fitting, key=len, default=text.partition("=")[0]), "--stuck")
    sensor = model.sensors[model.sensor_index[name]]
    return name, None if name == text else reading_from_text(sensor, text[len(name) + 1 :])
