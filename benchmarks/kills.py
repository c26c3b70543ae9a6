"""Kill a gateway with SIGKILL at random moments, damage its last log as a power cut would, and start it again."""

import argparse
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from edgesched.logs import read_log

EDGESCHED = [sys.executable, "-m", "edgesched_cli"]
PERIOD = 0.01
TAILS = (b"", b"", b'{"step":99999999,"time":"20', b"\0" * 4096, b'{"step":9' + b"\0" * 300)
# Files, syncs and checkpoints come so often that kills land in the middle of them.
CONFIG = f'port = "node"\nperiod = {PERIOD}\ntimeout = 1\nlog = "logs"\nlog_file_mb = 0.01\ncheckpoint_seconds = 0.05\n'


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def kill_once(folder, bundle, rng):
    """Most kills come among the steps, and one in five during start-up."""
    before = {path.name.removesuffix(".gz") for path in folder.glob("logs/*.jsonl*")}
    command = [*EDGESCHED, "run", "--config", folder / "run.toml", "--bundle", bundle]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as gateway:
        try:
            if not before or rng.random() < 0.8:
                wait_until(lambda: gateway.poll() or {path.name for path in folder.glob("logs/*.jsonl")} - before)
            time.sleep(rng.uniform(0.02, 0.5))
        finally:
            gateway.kill()
        assert gateway.wait() == -signal.SIGKILL, gateway.stderr.read()


def kill_many(folder, bundle, kills):
    rng, written, changed = random.Random(0), [], 0
    for _ in range(kills):
        kill_once(folder, bundle, rng)
        now = [entry for _, entry in read_log(folder / "logs")]
        changed += now[: len(written)] != written
        written = now
        with max(folder.glob("logs/*.jsonl")).open("ab") as newest:
            newest.write(rng.choice(TAILS))
    return written, changed


def measure(kills, bundle):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "run.toml").write_text(CONFIG)
        command = [*EDGESCHED, "sim", "--bundle", bundle, "--link", folder / "node", "--log", folder / "node.jsonl"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as node:
            try:
                wait_until((folder / "node").exists)
                started = time.monotonic()
                steps, changed = kill_many(folder, bundle, kills)
                periods = (time.monotonic() - started) / PERIOD
            finally:
                node.terminate()
        served = {line["step"]: line["readings"] for line in map(json.loads, (folder / "node.jsonl").open())}
        budget = next(iter(read_log(folder / "logs")))[0]["budget"]
    return {
        "kills": kills,
        "steps": len(steps),
        "kills_that_changed_an_earlier_step": changed,
        "steps_out_of_order": sum(one["step"] >= other["step"] for one, other in pairwise(steps)),
        "readings_unlike_the_nodes": sum(
            bool(each["readings"]) and each["readings"] != served[each["step"]] for each in steps
        ),
        "steps_served_but_not_yet_logged": len(served.keys() - {each["step"] for each in steps}),
        "restarts_that_resumed": sum("restart" in each["flags"] for each in steps),
        "restarts_that_lost_the_belief": sum("belief_reset" in each["flags"] for each in steps),
        "share_of_budget_spent": budget and sum(each["cost"] for each in steps) / (budget * periods),
    }


def main(kills=200, bundle="bag10"):
    print(json.dumps(measure(kills, bundle)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--bundle", default="bag10")
    main(**vars(parser.parse_args()))
