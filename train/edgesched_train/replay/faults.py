"""Making a sensor fail part of the way through a recording."""

from dataclasses import replace

import numpy as np

from edgesched.errors import InputError
from edgesched.model.sensors import Sensor
from edgesched_models.recordings import Tape
from edgesched_sim.sensor_faults import Fault

_USUAL_START = 25  # per cent of each recording


def first_row(fault: Fault, tape: Tape) -> int:
    return min(fault.healthy_steps(len(tape), _USUAL_START), len(tape))


def inject(tape: Tape, fault: Fault, sensor: Sensor) -> Tape:
    readings, first = tape.readings[sensor.name].copy(), first_row(fault, tape)
    reading = fault.reading(sensor)
    if isinstance(reading, str) and readings.dtype != object:
        raise InputError(f"--fault: {sensor.name} gives numbers, and {reading!r} is not one.")
    if reading is None and fault.kind == "stuck":  # at the first reading that it gives from then on
        reading = next((each for each in readings[first:] if each == each), None)
    readings[first:] = np.nan if reading is None else reading
    return replace(tape, readings={**tape.readings, sensor.name: readings})
