"""Fail unless two logs of the same seeded simulation hold the same choices and, within 1e-9, posteriors."""

import math
import sys

from edgesched.logs import read_log

WALL_CLOCK = {"time", "last_read"}


def difference(expected, actual):
    """The largest between two numbers in the same place. It is infinite if anything else differs."""
    if isinstance(expected, dict) and isinstance(actual, dict) and expected.keys() == actual.keys():
        return max((difference(expected[key], actual[key]) for key in expected.keys() - WALL_CLOCK), default=0.0)
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        return max(map(difference, expected, actual), default=0.0)
    if isinstance(expected, float | int) and isinstance(actual, float | int):
        return abs(expected - actual)
    return 0.0 if expected == actual else math.inf


def main(expected_folder, actual_folder):
    worst, steps = 0.0, 0
    for (_, expected), (_, actual) in zip(read_log(expected_folder), read_log(actual_folder), strict=True):
        worst, steps = max(worst, difference(expected, actual)), steps + 1
        if worst > 1e-9:
            sys.exit(f"{actual_folder}: step {actual['step']} is {actual}, not {expected}")
    print(f"{actual_folder}: {steps} steps, the same sensors, posteriors within {worst:.1e}")
    sys.exit(0 if steps else 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
