"""The faults that a simulated node can be given."""

import math
from dataclasses import dataclass
from random import Random

from edgesched.errors import InputError


@dataclass(frozen=True)
class Faults:
    corrupt: float = 0.0  # the chance for each frame, in each direction
    drop: float = 0.0  # likewise
    delay: float = 0.0  # seconds before each step's reply
    boot_noise: bool = False
    reset_every: int = 0  # steps served; 0 is never
    unplug_every: int = 0
    unplug_for: float = 1.0  # seconds
    fault: tuple[str, ...] = ()  # of sensors, each as the option spells it
    length: int | None = None  # of the run in steps, for a fault that starts some per cent into it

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
