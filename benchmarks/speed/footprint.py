"""What `edgesched run` asks of a gateway: start-up time, memory, processor time at 1 Hz, and disk."""

import gzip
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from edgesched import Bundle
from edgesched.logs.housekeeping import compress
from edgesched_sim.simulator import Simulator

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
EDGESCHED = [sys.executable, "-m", "edgesched_cli"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def wait_until(condition):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def seconds_to_first_line(command):
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout.readline()
        return time.perf_counter() - started


def start_up():
    """The header and the first step are written together."""
    imports = [sys.executable, "-uc", "import numpy, onnxruntime, msgpack, serial, typer; print()"]
    gateway = [*EDGESCHED, "run", "--bundle", "bag10", "--steps", "1", "--log", "-"]
    pairs = [(seconds_to_first_line(imports), seconds_to_first_line(gateway)) for _ in range(21)]
    for name, pick in (("median", statistics.median), ("quickest", min)):
        libraries, first = map(pick, zip(*pairs, strict=True))
        print(f"{name}: first step after {first:.3f} s; five imports {libraries:.3f} s; ratio {first / libraries:.2f}")


def processor_seconds(pid):
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def peak_mib(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def simulating(bundle, folder):
    """Unpaced, until the first log file has been compressed."""
    command = [*EDGESCHED, "run", "--bundle", bundle, "--steps", str(10**9), "--log", folder]
    with subprocess.Popen(command, **QUIET) as gateway:
        try:
            wait_until(lambda: any(folder.glob("*.gz")))
            print(f"simulating {bundle}: peak {peak_mib(gateway.pid):.1f} MiB")
        finally:
            gateway.terminate()


def at_one_hertz(folder, seconds):
    with Simulator(Bundle.load("bag10").model, link=folder / "port", seed=1).in_background():
        options = ["--port=port", "--period=1", "--metrics=edgesched.prom"]
        with subprocess.Popen([*EDGESCHED, "run", "--bundle", "bag10", *options], cwd=folder, **QUIET) as gateway:
            try:
                wait_until((folder / "edgesched.prom").exists)
                before = processor_seconds(gateway.pid)
                time.sleep(seconds)
                share = (processor_seconds(gateway.pid) - before) / seconds
                peak = peak_mib(gateway.pid)
            finally:
                gateway.terminate()
    print(f"at 1 Hz over a pty: {share:.2%} of a core, peak {peak:.1f} MiB")


def disk(folder, steps=10_000):
    subprocess.run(
        [*EDGESCHED, "run", "--bundle", "bag10", "--steps", str(steps), "--log", folder], check=True, **QUIET
    )
    (path,) = folder.glob("*.jsonl")
    plain = path.read_bytes()
    compress(path)
    sizes = len(plain), os.path.getsize(f"{path}.gz"), len(gzip.compress(plain, 6))
    print("bytes a step: {:.0f} plain, {:.1f} as stored, {:.1f} by gzip -6".format(*(size / steps for size in sizes)))


def site(folder, assets):
    """Simulated pumps, with a tenth of them read in each step. The time of a step includes the simulator's."""

    def usage(steps):
        options = [f"--assets={assets}", f"--steps={steps}", f"--log={folder}/{steps}", f"--metrics={folder}.prom"]
        process = subprocess.Popen([*EDGESCHED, "run", "--bundle=pump", "--seed=1", *options], **QUIET)
        used = os.wait4(process.pid, 0)[2]
        process.wait()
        return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024

    steps = 300_000 // assets
    (start, _), (whole, peak) = usage(1), usage(steps + 1)
    for path in folder.glob("*/*.jsonl"):
        compress(path)
    first, stored = (sum(path.stat().st_size for path in (folder / str(n)).iterdir()) for n in (1, steps + 1))
    print(
        f"{assets:,} pumps: {(whole - start) / steps * 1e3:.1f} ms of processor time a step, peak {peak:.0f} MiB, "
        f"{(stored - first) / steps / 1e3:.1f} kB a step as stored"
    )


def main(seconds=65):
    start_up()
    with tempfile.TemporaryDirectory() as name:
        disk(Path(name))
        for bundle in ("bag10", "cellcycle10"):
            simulating(bundle, Path(name, bundle))
        for assets in (100, 1000, 10_000):
            site(Path(name, f"site{assets}"), assets)
        at_one_hertz(Path(name), seconds)


if __name__ == "__main__":
    main()
