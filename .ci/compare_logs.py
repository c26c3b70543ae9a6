"""Fail unless two logs of the same seeded simulation hold the same choices and, within 1e-9, posteriors."""

import sys

import numpy as np

from edgesched.logs import read_log


def main(expected_folder, actual_folder):
    worst, steps = 0.0, 0
    for (_, expected), (_, actual) in zip(read_log(expected_folder), read_log(actual_folder), strict=True):
        if actual["sensors"] != expected["sensors"]:
            sys.exit(f"{actual_folder}: step {actual['step']} chose {actual['sensors']}, not {expected['sensors']}")
        worst = max(worst, np.abs(np.subtract(actual["joint"], expected["joint"])).max())
        steps += 1
    print(f"{actual_folder}: {steps} steps, the same sensors, posteriors within {worst:.1e}")
    sys.exit(0 if steps and worst <= 1e-9 else 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
