"""`edgesched sim --demo`: a simulated node, and the real `run` command on its port."""

import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from edgesched import Bundle
from edgesched.errors import InputError
from edgesched.storage.files import file_errors
from edgesched_cli.printing import note
from edgesched_sim.scoring import score
from edgesched_sim.simulator import Simulator

_LOGS = Path("edgesched-logs")
_PERIOD = 0.1


def gateway_options(
    name: str, bundle: Bundle, assets: int | None, steps: int, period: float | None
) -> dict[str, object]:
    """The budget is given outright, or the demo's quick steps would each get less of it."""
    budget = bundle.contents.choices.budget
    options = {"bundle": name, "assets": assets, "steps": steps, "period": _PERIOD if period is None else period}
    return {**options, "budget": budget and budget * (assets or 1)}


def run_demo(
    start: Callable[..., Simulator], link: Path | None, log: Path | None, options: Mapping[str, object]
) -> int:
    """The gateway's exit status. `options` are for `run`.

    Its logs get a new folder, so no real gateway inherits its checkpoint.
    """
    if log and log.exists():
        raise InputError(f"{log}: exists, and the demo is scored from a log of its own. Give --log a new file.")
    with TemporaryDirectory(prefix="edgesched-demo-") as scratch:
        truth = log or Path(scratch, "node.jsonl")
        with start(link=link or Path(scratch, "port"), log=truth).in_background() as simulator:
            note(f"Demo: the node on {simulator.port} is SIMULATED, so its readings are not real.")
            with file_errors(_LOGS, "make this folder"):
                _LOGS.mkdir(exist_ok=True)
                logs = _LOGS / Path(mkdtemp(prefix="demo-", dir=_LOGS)).name
            given = {**options, "port": simulator.port, "log": logs}
            arguments = [f"--{name}={value}" for name, value in given.items() if value is not None]
            with subprocess.Popen([sys.executable, "-m", "edgesched_cli", "run", *arguments]) as gateway:
                for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                    signal.signal(each, lambda *_: gateway.terminate())
        if gateway.returncode == 0 and simulator.served:
            result = score(logs, truth)
            print(f"Against the node's own log: {result.wrong_readings} of {result.readings:,} readings were wrong,")
            print(f"and {result.unanswered:,} of {result.steps:,} steps went unanswered.")
            if result.accuracy is not None:
                print(f"The most probable state had {result.accuracy:.0%} of the hidden variables right.")
    return gateway.returncode
