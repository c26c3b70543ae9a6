"""`edgesched sim`."""

import signal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgesched.errors import InputError
from edgesched_cli.log_options import with_log_options
from edgesched_cli.printing import note

if TYPE_CHECKING:
    from edgesched.model import Model
    from edgesched_sim.recorded import RecordedWorld
    from edgesched_sim.simulator import Simulator

_GATEWAY_OPTIONS = "--steps and --period belong to the gateway. Give them to `edgesched run`, or add --demo."
_DEMO_BUNDLE = "bag10"
_DEMO_STEPS = 100
_MOST_ASSETS = 10_000  # their names are then past what a node can greet with, which the simulator says
_FAULT_HELP = "Inject dead, out_of_range or stuck, as KIND:SENSOR[=VALUE][@PERCENT or @Nsteps]. Repeatable."


@with_log_options
def command(
    bundle: Annotated[str | None, typer.Option(help="A bundle's path, or a built-in such as bag10.msgpack.")] = None,
    link: Annotated[Path | None, typer.Option(help="Make this path a symlink to the node's port.")] = None,
    log: Annotated[Path | None, typer.Option(help="Append each step's readings and truth to this file.")] = None,
    assets: Annotated[int | None, typer.Option(min=1, help="Serve this many assets, for `run --assets`.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="The same seed gives the same world.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Play back this log in place of the model. Needs [train].")] = None,
    device_id: Annotated[str, typer.Option(help="The id that the node greets with.")] = "sim",
    demo: Annotated[bool, typer.Option("--demo", help="Also start a gateway on the port, and score it.")] = False,
    steps: Annotated[int | None, typer.Option(min=1, help="The demo's length. [default: 100]")] = None,
    period: Annotated[float | None, typer.Option(help="The demo's seconds a step. [default: 0.1]")] = None,
    corrupt: Annotated[float, typer.Option(help="The chance that a frame is damaged, in each direction.")] = 0.0,
    drop: Annotated[float, typer.Option(help="The chance that a frame is lost, in each direction.")] = 0.0,
    delay: Annotated[float, typer.Option(help="Seconds to wait before each step's reply.")] = 0.0,
    boot_noise: Annotated[bool, typer.Option("--boot-noise", help="Answer with junk once after each boot.")] = False,
    reset_every: Annotated[int, typer.Option(metavar="STEPS", help="Reset the node this often.")] = 0,
    unplug_every: Annotated[int, typer.Option(metavar="STEPS", help="Remove the port mid-step this often.")] = 0,
    unplug_for: Annotated[float, typer.Option(help="Seconds that it stays unplugged.")] = 1.0,
    fault: Annotated[list[str] | None, typer.Option(metavar="KIND:SENSOR", help=_FAULT_HELP)] = None,
    stuck: Annotated[
        list[str] | None, typer.Option(metavar="SENSOR[=READING]", help="Short for --fault stuck:")
    ] = None,
    dead: Annotated[list[str] | None, typer.Option(metavar="SENSOR", help="Short for --fault dead:")] = None,
    **log_options: Any,
) -> None:
    """Be a sensor node on a pseudo-terminal, for `edgesched run --port`, until stopped."""
    from edgesched import Bundle
    from edgesched_sim.faults import Faults
    from edgesched_sim.simulator import Simulator

    for is_wrong, remedy in (
        (not demo and bundle is None, "Give --bundle, or try --demo."),
        (not demo and (steps, period) != (None, None), _GATEWAY_OPTIONS),
        (log_options and not csv, "The options for reading a log need a log. Give it with --csv."),
        (csv and assets, "--csv plays back one asset, so it does not go with --assets."),
    ):
        if is_wrong:
            raise InputError(remedy)
    name, steps = bundle or _DEMO_BUNDLE, steps or _DEMO_STEPS
    loaded = Bundle.load(name)
    world = _recorded_world(loaded.model, csv, log_options) if csv else None
    failing = (*(f"stuck:{each}" for each in stuck or ()), *(f"dead:{each}" for each in dead or ()), *(fault or ()))
    length = steps if demo else world.length if world else None
    faults = Faults(corrupt, drop, delay, boot_noise, reset_every, unplug_every, unplug_for, failing, length)
    names = [f"asset{number}" for number in range(1, min(assets or 0, _MOST_ASSETS) + 1)]
    start = partial(Simulator, loaded.model, seed=seed, faults=faults, device_id=device_id, world=world, assets=names)
    if not demo:
        return _serve(start(link=link, log=log), loaded.origin)
    from edgesched_cli.demo import gateway_options, run_demo

    raise typer.Exit(run_demo(start, link, log, gateway_options(name, loaded, assets, steps, period)))


def _recorded_world(model: "Model", csv: Path, log_options: dict[str, Any]) -> "RecordedWorld":
    from edgesched_models.recordings import LogOptions
    from edgesched_sim.recorded import RecordedWorld

    return RecordedWorld(model, csv, LogOptions(**log_options), note)


def _serve(simulator: "Simulator", origin: str) -> None:
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # a link left behind could lead to another terminal
        signal.signal(each, lambda *_: simulator.stop())
    note(f"Loaded {origin}. A simulated node is on {simulator.port}; Ctrl-C stops it.")
    simulator.serve()
    note(f"{simulator.ending or 'Stopped.'} Served {simulator.served:,} steps.")
