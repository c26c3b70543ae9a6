"""From what a file, a command, a function or an MQTT message says, to one of the model's readings."""

import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from edgesched.arrays import Value
from edgesched.errors import unknown_name
from edgesched.links.tables import AssetTable
from edgesched.model.responses import Categorical
from edgesched.model.sensors import Sensor
from edgesched.storage.sections import Section

DECODING_KEYS = ("field", "pattern", "scale", "offset", "values", "fault_values")
LONGEST_TEXT = 1 << 16  # bytes that a sensor may say at once
_TRUTH = {"true": 1, "on": 1, "yes": 1, "1": 1, "false": 0, "off": 0, "no": 0, "0": 0}
_NUMBER = re.compile(r"[-+]?(?:(\d{1,18})|(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)", re.ASCII)
_W1_SLAVE = re.compile(r"(?:[0-9a-f]{2} ){9}: crc=[0-9a-f]{2} (YES|NO)\s+((?:[0-9a-f]{2} ){9})t=(-?\d{1,9})")
_W1_POWER_ON = "85000"
_NOTHING = ("", "nan", "none", "null", "unavailable", "unknown")


class NoReading(Exception):
    """The text is the rest of a sentence that starts with the sensor's name."""


class Silent(NoReading):
    """The sensor says that it has nothing."""


class Absent(NoReading):
    """What was said is about something else."""


def reading_from_text(sensor: Sensor, text: str) -> Value:
    """The reading that the text spells. Anything else stays text, which the scheduler flags as invalid."""
    if isinstance(sensor.response, Categorical):
        for reading in sensor.response.readings:
            if str(reading) == text:
                return reading
    number = number_from_text(text)
    return text if number is None else number


def number_from_text(text: str) -> float | None:
    match = _NUMBER.fullmatch(text)
    if not match or not math.isfinite(float(text)):
        return None
    return int(text) if match[1] else float(text)


def read_scaling(section: Section) -> tuple[Decimal, Decimal]:
    scale, offset = section.number("scale", 1, low=-1e15), section.number("offset", 0, low=-1e15)
    if scale == 0:
        section.fail("scale", "is 0, which would make every reading the same.")
    return Decimal(str(scale)), Decimal(str(offset))


def rescale(number: float, scale: Decimal, offset: Decimal) -> float | None:
    """In decimal, so that 3 tenths is 0.3 and not 0.30000000000000004. None if it overflows."""
    if scale == 1 and offset == 0:
        return number
    scaled = float(Decimal(str(number)) * scale + offset)
    return scaled if math.isfinite(scaled) else None


def parse_json(text: str) -> Any:
    """None for what is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def find_field(data: Any, path: str) -> Any:
    """`path` is a key, or keys and list indices joined by dots. A key may itself hold dots, as PM2.5 does."""
    keys = {str(index): item for index, item in enumerate(data)} if isinstance(data, list) else data
    if isinstance(keys, dict):
        if path in keys:
            return keys[path]
        for dot in re.finditer(r"\.", path):
            if path[: dot.start()] in keys:
                with suppress(KeyError):
                    return find_field(keys[path[: dot.start()]], path[dot.end() :])
    raise KeyError(path)


@dataclass(frozen=True, slots=True)
class Decoding:
    sensor: Sensor
    field: str | None
    pattern: re.Pattern[str] | None
    scale: Decimal
    offset: Decimal
    values: dict[str, Value]
    fault_values: tuple[float, ...]

    def decode(self, said: str) -> Value:
        if not said.strip():
            raise Silent("gave no reading: it said nothing.")
        text = self._pick(said).strip("\0\ufeff \t\r\n")
        if text in self.values:
            return self.values[text]
        number = number_from_text(text)
        if number in self.fault_values:
            raise NoReading(f"gave {number}, one of its fault_values.")
        if number is not None and (self.scale != 1 or self.offset != 0):
            text = str(rescale(number, self.scale, self.offset))
        reading = reading_from_text(self.sensor, text)
        return reading if self.sensor.response.encode(reading) is not None else self._respell(text, said)

    def _pick(self, said: str) -> str:
        text = said
        if self.field is not None:
            try:
                found = find_field(parse_json(said.lstrip("\ufeff")), self.field)
            except KeyError:
                raise Absent(f"gave {said!r:.100}, which is not JSON with the field {self.field!r}.") from None
            text = found if isinstance(found, str) else json.dumps(found)
        if self.pattern is None and (match := _W1_SLAVE.fullmatch(text.strip())):
            text = self._from_one_wire(*match.groups())
        elif self.pattern is not None:
            if not (match := self.pattern.search(text)):
                raise Absent(f"gave {text!r:.100}, which its pattern does not match.")
            text = match[min(self.pattern.groups, 1)] or ""
        return text

    def _from_one_wire(self, is_sound: str, registers: str, thousandths: str) -> str:
        """The kernel's `w1_slave` file of a thermometer: in °C, or in its own thousandths if there is a `scale`."""
        if is_sound != "YES" or not registers.strip("0 "):  # a line that is held low passes the checksum
            raise NoReading("gave a 1-Wire reading that is damaged. Check its wiring and its pull-up resistor.")
        if thousandths == _W1_POWER_ON:
            raise NoReading("gave 85 °C, as a 1-Wire thermometer does that has not measured. Check its power.")
        return thousandths if self.scale != 1 else str(Decimal(thousandths) / 1000)

    def _respell(self, text: str, said: str) -> Value:
        """Devices say ON or true where a log said on or 1."""
        word, response = text.casefold(), self.sensor.response
        if isinstance(response, Categorical):
            spelled = {reading: str(reading).casefold() for reading in response.readings}
            same = [reading for reading, each in spelled.items() if each == word]
            same = same or [reading for reading, each in spelled.items() if _TRUTH.get(each) == _TRUTH.get(word, -1)]
            if len(same) == 1:
                return same[0]
            example = f"values = {{ {json.dumps(text[:30])} = {json.dumps(response.readings[0])} }}"
            remedy = f"is none of {', '.join(map(str, response.readings[:8]))}. Say which it means, as in {example}"
        elif word in _TRUTH:
            return _TRUTH[word]
        else:
            remedy = "is not a number. Pick the number out with `field` or `pattern`"
        if word in _NOTHING:
            raise Silent(f"gave no reading: it said {said!r:.100}.")
        raise NoReading(f"gave {text!r:.100}, which {remedy}.")


def read_decoding(table: AssetTable, sensor: Sensor) -> Decoding:
    section = table.section
    try:
        pattern = re.compile(section.text("pattern")) if "pattern" in section else None
    except (re.error, OverflowError, RecursionError) as problem:
        section.fail("pattern", f"is not a regular expression: {problem}.")
    named = section.section("values")
    values = {text: named.get(text, str | int | float, "a reading") for text in named}
    for text, reading in values.items():
        if sensor.response.encode(reading) is None:
            known = getattr(sensor.response, "readings", None)
            named.fail(text, f": {unknown_name('reading', reading, known)}" if known else "must be a number.")
    field = table.text("field") if "field" in section else None
    faults = section.numbers("fault_values") if "fault_values" in section else ()
    return Decoding(sensor, field, pattern, *read_scaling(section), values, tuple(faults))
