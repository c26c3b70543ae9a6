"""The real gateway against a failing node: 10,000 steps on a damaged line, 1,000 reconnects, and a stall."""

import os
import sys
import time
from pathlib import Path

import numpy as np

from edgesched.gateway import Output, Requests, Settings, run
from edgesched_sim.scoring import score

sys.path.insert(0, str(Path(__file__).parents[1] / "speed"))
from link_node import simulator

STEPS, RECONNECTS, SETTLED = 10_000, 1000, 50
PACED_STEPS, PERIOD, STALL = 1000, 0.02, 1.0


def settings(folder, steps=None, period=0):
    return Settings(bundle="bag10", port=str(folder / "port"), steps=steps, period=period, log=str(folder / "logs"))


def damage(fault):
    with simulator("bag10", "--log=node.jsonl", f"--{fault}=0.1") as folder:
        start = time.perf_counter()
        run(settings(folder, STEPS))
        seconds, result = time.perf_counter() - start, score(folder / "logs", folder / "node.jsonl")
    print(
        f"{fault} 10% of frames each way, {result.steps} steps: {result.wrong_readings} wrong, "
        f"{result.sampled_twice} sampled twice, {result.steps - result.readings} missing, {seconds:.1f} s"
    )


class Footprints(Output):
    """Descriptors and resident KiB after each reconnect."""

    def __init__(self, requests):
        self.requests, self.taken = requests, []

    def write(self, step):
        if "node_reset" in step.flags:
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            self.taken.append((len(os.listdir("/proc/self/fd")), pages * os.sysconf("SC_PAGE_SIZE") >> 10))
            self.requests.stop = len(self.taken) == RECONNECTS


def reconnects():
    footprints = Footprints(Requests())
    with simulator("bag10", "--log=node.jsonl", "--unplug-every=3", "--unplug-for=0.005") as folder:
        run(settings(folder), outputs=[footprints], requests=footprints.requests)
        result = score(folder / "logs", folder / "node.jsonl")
    early, late = footprints.taken[SETTLED - 1], footprints.taken[-1]
    print(
        f"reconnect {SETTLED} to {len(footprints.taken)}: descriptors {early[0]} to {late[0]}, "
        f"memory {early[1]} to {late[1]} KiB, {result.wrong_readings} wrong readings"
    )


class Staller(Output):
    """Notes when each step ended, and holds the loop up once."""

    def __init__(self):
        self.ends = []

    def write(self, step):
        self.ends.append((step.number, time.monotonic()))
        if len(self.ends) == PACED_STEPS // 2:
            time.sleep(STALL)


def pacing():
    staller = Staller()
    with simulator("bag10") as folder:
        run(settings(folder, PACED_STEPS, PERIOD), outputs=[staller])
    numbers, ends = np.array(staller.ends).T
    off_grid, stall = ends - numbers * PERIOD, PACED_STEPS // 2
    drift = np.median(off_grid[-100:]) - np.median(off_grid[:100])
    print(
        f"{PACED_STEPS} steps of {PERIOD} s: drift {drift * 1e3:.2f} ms; a stall of {STALL} s skipped "
        f"{numbers[stall] - numbers[stall - 1] - 1:.0f} steps, and the next ten "
        f"took {ends[stall + 10] - ends[stall]:.3f} s"
    )


def main():
    damage("corrupt")
    damage("drop")
    reconnects()
    pacing()


if __name__ == "__main__":
    main()
