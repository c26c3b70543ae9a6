"""Kill a gateway with SIGKILL at random moments, damage its last log as a power cut would, and start it again.

Its wall clock jumps both ways throughout, and in one turn of four its disk is full. That disk is a
small tmpfs in a mount namespace of this script's own, so it needs `unshare` and user namespaces.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from edgesched import Bundle
from edgesched.logs import read_log
from edgesched.logs.assets import asset_entries
from edgesched_sim.simulator import Simulator

PERIOD, DISK_BYTES = 0.01, 16 << 20
TAILS = (b"", b"", b'{"step":99999999,"time":"20', b"\0" * 4096, b'{"step":9' + b"\0" * 300)
# Files, syncs and checkpoints come so often that kills land in the middle of them.
CONFIG = f"""
port = "port"
period = {PERIOD}
timeout = 1
log = "logs"
log_file_mb = 0.01
log_reserve_mb = 0
checkpoint_seconds = 0.05
"""
GATEWAY = """
import random, time
time.time = lambda real=time.time: real() + random.choice([0, 0, 86_400, -10**8])
from edgesched_cli.main import main
main()
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def fill(path):
    with suppress(OSError):
        path.write_bytes(bytes(DISK_BYTES))


def kill_once(folder, bundle, rng, fills):
    """Most kills come among the steps, and one in five during start-up. The disk fills `before` or `during` it."""
    served, filler = (folder / "node.jsonl").stat().st_size, folder / "logs/filler"
    if fills == "before":
        fill(filler)
    command = [sys.executable, "-c", GATEWAY, "run", "--config", folder / "run.toml", "--bundle", bundle]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as gateway:
        try:
            if not served or fills or rng.random() < 0.8:
                wait_until(lambda: gateway.poll() is not None or (folder / "node.jsonl").stat().st_size > served)
            if not served:
                wait_until(lambda: any(folder.glob("logs/*.jsonl")))
            if fills == "during":
                fill(filler)
            time.sleep(rng.uniform(0.02, 0.5))
        finally:
            gateway.kill()
        assert gateway.wait() == -signal.SIGKILL, gateway.stderr.read()
    filler.unlink(missing_ok=True)


def samples(folder):
    return [json.loads(line) for line in (folder / "node.jsonl").read_text().splitlines()]


def kill_many(folder, bundle, kills):
    rng, written, changed, on_full_disk, unlogged = random.Random(0), [], 0, 0, [0]
    for turn in range(kills):
        fills, before = {1: "during", 5: "before"}.get(turn % 8), len(samples(folder))
        kill_once(folder, bundle, rng, fills)
        now = [line | {"assets": asset_entries(header, line)} for header, line in read_log(folder / "logs")]
        changed += now[: len(written)] != written
        on_full_disk += bool(fills)
        if not fills:
            unlogged.append(len({each["step"] for each in samples(folder)[before:]} - {each["step"] for each in now}))
        written = now
        with max(folder.glob("logs/*.jsonl")).open("ab") as newest:
            newest.write(rng.choice(TAILS))
    return written, {
        "kills": kills,
        "kills_on_a_full_disk": on_full_disk,
        "kills_that_changed_an_earlier_step": changed,
        "most_steps_served_but_not_logged_at_a_kill": max(unlogged),  # with room on the disk
    }


def groundless_changes(steps, lost):
    """Alarms that changed with no reading, other than just after steps that were served and never logged."""
    alarms, count = {}, 0
    for before, now in pairwise([steps[0], *steps]):
        is_whole = lost.isdisjoint(range(before["step"], now["step"]))
        for asset, entry in now["assets"].items():
            count += is_whole and entry.get("alarms") != alarms.get(asset) and not entry["readings"]
            alarms[asset] = entry.get("alarms")
    return count


def readings_in(step):
    """Named as the node names them."""
    own = step["assets"].items()
    return {f"{asset}/{name}".lstrip("/"): value for asset, entry in own for name, value in entry["readings"].items()}


def measure(kills, name, assets):
    bundle, names = Bundle.load(name), [f"asset{number}" for number in range(1, assets + 1)]
    name = os.path.abspath(name) if os.path.exists(name) else name
    budget = bundle.contents.choices.budget * max(assets, 1)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "run.toml").write_text(f"{CONFIG}budget = {budget}\n" + f"assets = {assets}" * bool(assets))
        (folder / "logs").mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "none", folder / "logs"], check=True)
        node = Simulator(bundle.model, link=folder / "port", log=folder / "node.jsonl", seed=1, assets=names)
        try:
            with node.in_background():
                started = time.monotonic()
                steps, figures = kill_many(folder, name, kills)
                periods = (time.monotonic() - started) / PERIOD
        finally:
            subprocess.run(["umount", folder / "logs"], check=True)
        served = samples(folder)
    readings = {each["step"]: each["readings"] for each in served}
    prices = {each.name: each.cost for each in bundle.model.sensors}
    costs = {step: sum(prices[name.rpartition("/")[2]] for name in read) for step, read in readings.items()}
    lost = costs.keys() - {each["step"] for each in steps}
    costs |= {each["step"]: each["cost"] for each in steps}
    return figures | {
        "steps": len(steps),
        "steps_out_of_order": sum(one["step"] >= other["step"] for one, other in pairwise(steps)),
        "steps_sampled_twice": len(served) - len(readings),
        "readings_unlike_the_nodes": sum(
            bool(readings_in(each)) and readings_in(each) != readings[each["step"]] for each in steps
        ),
        "restarts_that_resumed": sum("restart" in each["flags"] for each in steps),
        "restarts_that_lost_the_belief": sum("belief_reset" in each["flags"] for each in steps),
        "alarms_that_changed_without_a_reading": groundless_changes(steps, lost),
        "share_of_budget_spent": sum(costs.values()) / (budget * periods),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--bundle", default="pump", help="one with a budget")
    parser.add_argument("--assets", type=int, default=12, help="0 is a lone asset")
    parser.add_argument("--in-namespace", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.in_namespace:
        print(json.dumps(measure(options.kills, options.bundle, options.assets)))
    else:
        subprocess.run(["unshare", "-Urm", sys.executable, *sys.argv, "--in-namespace"], check=True)
