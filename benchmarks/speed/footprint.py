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
from edgesched.gateway import MqttSettings, Output, Settings, run
from edgesched.logs.housekeeping import compress
from edgesched_sim.in_process import SimulatedSite
from edgesched_sim.simulator import Simulator
from link_node import EDGESCHED, wait_until

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from broker_rig import free_port, mosquitto

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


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


def site_with_everything(folder, assets, steps=12):
    """With the checkpoint and MQTT too, against mosquitto on loopback. All threads count, but the broker does not."""
    times = []

    class Stopwatch(Output):
        def write_site(self, step):
            times.append(time.process_time())

    folder.mkdir()
    port, started = free_port(), time.process_time()
    outputs = {"log": folder, "metrics": folder / "m.prom", "mqtt": MqttSettings(f"mqtt://127.0.0.1:{port}")}
    settings = Settings(
        "pump", "simulated", assets=assets, budget=assets / 10, steps=steps, period=assets / 2000, **outputs
    )
    with mosquitto(folder, port):
        run(settings, site_link=SimulatedSite, outputs=[Stopwatch()])
    print(
        f"{assets:,} pumps with every output: {times[0] - started:.1f} s of processor time to the first step, then "
        f"{(times[-1] - times[0]) / (steps - 1) * 1e3:.0f} ms a step; "
        f"checkpoint {(folder / 'checkpoint.msgpack').stat().st_size / 1e6:.1f} MB"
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
        for assets in (1000, 10_000):
            site_with_everything(Path(name, f"all{assets}"), assets)


if __name__ == "__main__":
    main()
