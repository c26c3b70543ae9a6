"""Fuzz what reads a gateway's log (the reader, the report and a restart), under caps on memory and time.

Each input must give a result or a clear error, and no log may stop a restart. Usage: log_fuzz.py [SECONDS] [SEED]
"""

import gzip
import json
import resource
import sys
from dataclasses import astuple
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from edgesched import Bundle, InputError, Site
from edgesched.gateway import Output, Settings, run
from edgesched.gateway.clock import Clock
from edgesched.gateway.recovery.restart import resume
from edgesched_sim.in_process import SimulatedSite
from edgesched_train.run_report import report
from fuzz_files import MOST_BYTES, damage_bytes, damage_tree, fuzz


class RealLooking(SimulatedSite):
    source = "fuzz"  # a restart passes over simulated logs


def crashed_run(bundle, assets, folder):
    """The lines of a short run, with the checkpoint from before its first step left in `folder`."""
    path, saved = folder / "checkpoint.msgpack", []

    class Keeper(Output):
        def write(self, step):
            saved.append(path.read_bytes())

    settings = Settings(bundle, port="fuzz", assets=assets, steps=6, period=0, seed=1, log=folder)
    run(settings, site_link=RealLooking, outputs=[Keeper()])
    path.write_bytes(saved[0])
    (log,) = folder.glob("*.jsonl")
    return log.read_bytes().splitlines()


def damaged_log(lines, rng):
    """Its suffix and its bytes."""
    lines = lines.copy()
    for place in rng.sample(range(len(lines)), rng.randint(0, 2)):
        lines[place] = json.dumps(damage_tree(json.loads(lines[place]), rng)).replace("Infinity", "1e999").encode()
    suffix, data = ".jsonl", b"\n".join(lines)
    if rng.random() < 0.2:
        suffix, data = ".jsonl.gz", gzip.compress(data)
    return suffix, damage_bytes(data, rng) if rng.random() < 0.4 else data


def attempt(bundle, assets, folder, lines, rng):
    for old in folder.glob("*.jsonl*"):
        old.unlink()
    suffix, data = damaged_log(lines, rng)
    (folder / f"edgesched-00000001{suffix}").write_bytes(data)
    site, checkpoint = Site.load(bundle, assets or [""]), rng.choice(["checkpoint.msgpack", "absent"])
    try:
        resume(site, folder / checkpoint, folder, 0, Clock().moment())
    except InputError as error:
        raise AssertionError(f"the restart was refused: {error}") from None
    site.choose()
    figures = report(folder, folder / "page.html" if rng.random() < 0.003 else None, folder / "steps.csv")
    beliefs = [(each.marginal_lists, list(map(astuple, each.estimates.values()))) for each in site.observe({}).values()]
    json.dumps([figures, beliefs], allow_nan=False)


def main(seconds=30, seed=0):
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, resource.getrlimit(resource.RLIMIT_AS)[1]))
    for name, assets in (("station", None), ("tank", None), ("pump", ["a", "b"]), ("tank", ["a", "b"])):
        with TemporaryDirectory() as scratch:
            bundle, folder = Bundle.load(name), Path(scratch)
            case = partial(attempt, bundle, assets, folder, crashed_run(bundle, assets, folder))
            fuzz(f"log of {name}{' site' * bool(assets)}", seconds, seed, case)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
