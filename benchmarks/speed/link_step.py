"""The gateway's whole step over a pty (link, filter, policy, log), beside a plain loop on the same simulated node.

The plain loop speaks the same protocol with pyserial's `readline`, and logs the same fields with
`json.dumps`. The rounds alternate. The time on the wall includes the node's own work, and means little on a busy
machine. The processor time is the gateway's alone.
"""

import json
import secrets
import time
import zlib
from datetime import UTC, datetime

import numpy as np
import serial
from threadpoolctl import threadpool_limits

from edgesched import Bundle
from edgesched.gateway import Output, Settings, run
from link_node import simulator
from plain import PlainWay

STEPS, ROUNDS = 1000, 5


def clocks():
    return time.perf_counter(), time.process_time()


class Stopwatch(Output):
    def __init__(self):
        self.times = []

    def write(self, step):
        assert step.readings
        self.times.append(clocks())


def time_edgesched(bundle, port, folder):
    stopwatch = Stopwatch()
    run(Settings(bundle=bundle, port=str(port), steps=STEPS, period=0, log=str(folder)), outputs=[stopwatch])
    return np.diff(stopwatch.times, axis=0)


def ask(line, body):
    line.write(f"${body}*{zlib.crc32(body.encode()):08X}\n".encode())
    answer, checksum = line.readline()[1:].split(b"*")
    assert zlib.crc32(answer) == int(checksum, 16)
    return answer.decode().split()


def time_plain(model, port, path):
    plain, session, times = PlainWay(model), secrets.token_hex(4).upper(), []
    names = list(model.variable_index)
    states = np.indices(model.sizes).reshape(len(names), -1).T
    indicators = np.concatenate([np.eye(size)[column] for size, column in zip(model.sizes, states.T, strict=True)], 1)
    with serial.Serial(str(port), 115200, timeout=5) as line, path.open("w") as log:
        control, *sensors = ask(line, f"HELLO 1 {session}")[5:]
        for step in range(1, STEPS + 1):
            (sensor,) = plain.choose(None if control == "?" else control)
            reply = ask(line, f"STEP {session} {step} 3000 {1 << sensors.index(sensor):X}")
            readings = {sensor: int(reply[5].partition("=")[2])}
            entropy, top = plain.observe(readings), plain.belief.argmax()
            marginals = (plain.belief @ indicators).reshape(len(names), -1).tolist()
            entry = {
                "step": step,
                "time": datetime.now(UTC).isoformat(),
                "control": control,
                "sensors": [sensor],
                "readings": readings,
                "entropy": entropy,
                "map_state": dict(zip(names, states[top].tolist(), strict=True)),
                "map_probability": plain.belief.item(top),
                "marginals": dict(zip(names, marginals, strict=True)),
                "flags": [],
            }
            print(json.dumps(entry), file=log, flush=True)
            control = reply[4]
            times.append(clocks())
    return np.diff(times, axis=0)


def main():
    for name in ("bag10", "cellcycle10"):
        bundle, ours, plain = Bundle.load(name), [], []
        for _ in range(ROUNDS):  # each gets a new node, so that both meet the same world from its start
            with simulator(name) as folder, threadpool_limits(1):
                ours.append(time_edgesched(bundle, folder / "port", folder / "logs"))
            with simulator(name) as folder, threadpool_limits(1):
                plain.append(time_plain(bundle.model, folder / "port", folder / "plain.jsonl"))
        for rank in (50, 99):
            times = np.percentile([ours, plain], rank, axis=(1, 2)) * 1e6  # [way, clock]
            for clock, mine, theirs in zip(("wall", "processor"), *times, strict=True):
                figures = f"edgesched {mine:.0f} us, plain {theirs:.0f} us, ratio {theirs / mine:.1f}"
                print(f"pty step, {name}, p{rank} of {clock} time: {figures}")


if __name__ == "__main__":
    main()
