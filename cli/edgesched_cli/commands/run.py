"""`edgesched run`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from edgesched.errors import InputError
from edgesched_cli.printing import JsonOption, note, print_json


def _note_if_possible(message: str) -> None:
    with suppress(OSError):  # stderr may be a file on the very disk that is full
        note(message)


def command(
    bundle: Annotated[str | None, typer.Option(help="A bundle's path, or a built-in such as bag10.msgpack.")] = None,
    config: Annotated[
        Path | None, typer.Option(help="A TOML file of settings, including MQTT and log limits. Options override it.")
    ] = None,
    port: Annotated[
        str | None, typer.Option(help="The sensors' serial port. Without one, the run is simulated.")
    ] = None,
    simulate: Annotated[bool, typer.Option("--simulate", help="Invent readings, even with a config file.")] = False,
    steps: Annotated[
        int | None, typer.Option(min=0, help="Stop after this many. [default: 1000 simulated; no end with a port]")
    ] = None,
    period: Annotated[
        float | None, typer.Option(help="Seconds a step; 0 is unpaced. [default: 0 simulated; else the model's step]")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="The same seed gives the same simulation.")] = None,
    log: Annotated[str | None, typer.Option(help="The log folder; - is stdout. [default: ./edgesched-logs]")] = None,
    log_joint: Annotated[bool, typer.Option("--log-joint", help="Log the whole posterior, in full precision.")] = False,
    shadow: Annotated[
        bool,
        typer.Option("--shadow", help="Read every sensor, and log what the policy would have chosen and believed."),
    ] = False,
    baud: Annotated[int | None, typer.Option(min=1, max=10**8, help="The port's speed. [default: 115200]")] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds to wait for the node's reply.")] = None,
    device_id: Annotated[str | None, typer.Option(help="Refuse a node with any other id.")] = None,
    modbus: Annotated[str | None, typer.Option(metavar="MAP.toml", help="Speak Modbus RTU, by this map.")] = None,
    checkpoint: Annotated[
        str | None, typer.Option(help="The file that outlives a restart. [default: checkpoint.msgpack beside the logs]")
    ] = None,
    metrics: Annotated[str | None, typer.Option(metavar="FILE.prom", help="Keep a Prometheus textfile here.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Run a bundle: filter, choose sensors, read them, and log every posterior."""
    from edgesched.gateway import Requests, run
    from edgesched.gateway.config import load_settings
    from edgesched_cli.run_summary import summary_lines

    settings = load_settings(
        config,
        bundle=bundle,
        port=port,
        simulate=simulate or None,
        steps=steps,
        period=period,
        seed=seed,
        log=log,
        log_joint=log_joint or None,
        shadow=shadow or None,
        baud=baud,
        timeout=timeout,
        device_id=device_id,
        modbus=modbus,
        checkpoint=checkpoint,
        metrics=metrics,
    )
    logs_to_stdout = settings.log_folder is None
    if as_json and logs_to_stdout:
        raise InputError("--json and --log - both need stdout. Give --log a folder.")
    simulator, view = None, None
    if settings.port is None:
        from edgesched_sim.in_process import SimulatedLink

        simulator = SimulatedLink
    if sys.stderr.isatty() and not (logs_to_stdout and sys.stdout.isatty()):
        from edgesched_cli.live_view import LiveView

        view = LiveView.on(sys.stderr)

    with Requests().from_signals() as requests:
        notify = view.note if view else _note_if_possible
        totals = run(settings, simulator, outputs=[view] if view else [], requests=requests, notify=notify)
        if as_json:
            print_json(totals.figures())
        else:
            print("\n".join(summary_lines(totals)), file=sys.stderr if logs_to_stdout else sys.stdout)
