"""`edgesched run`."""

import inspect
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from edgesched.errors import InputError
from edgesched.gateway import Requests, Settings, run
from edgesched.gateway.config import load_settings
from edgesched.storage.options import Option, options
from edgesched_cli.console import Console, outlive_streams
from edgesched_cli.printing import JsonOption, print_json
from edgesched_cli.run_summary import summary_lines

ConfigOption = Annotated[
    Path | None, typer.Option(help="A TOML file of settings, such as sensors, assets and MQTT. Options override it.")
]


def command(config: ConfigOption = None, as_json: JsonOption = False, **given: Any) -> None:
    """Run a bundle: filter, choose sensors, read them, and log what is believed."""
    with outlive_streams(), Requests().from_signals() as requests:
        settings = load_settings(config, **{name: value for name, value in given.items() if value is not False})
        logs_to_stdout = settings.log_folder is None
        if as_json and logs_to_stdout:
            raise InputError("--json and --log - both need stdout. Give --log a folder.")
        simulator, views = None, []
        if not settings.is_real:
            from edgesched_sim.in_process import SimulatedSite

            simulator = SimulatedSite
        with Console(sys.stderr) as console:
            if console.can_draw and not (logs_to_stdout and sys.stdout.isatty()):
                from edgesched_cli.live_view import LiveView

                views.append(LiveView(console))
            totals = run(settings, site_link=simulator, outputs=views, requests=requests, notify=console.note)
        with suppress(OSError):  # the run went well, even if nobody is left to read of it
            if as_json:
                print_json(totals.figures())
            else:
                print("\n".join(summary_lines(totals)), file=sys.stderr if logs_to_stdout else sys.stdout)


def _parameter(name: str, option: Option) -> inspect.Parameter:
    declared = typer.Option(f"--{name.replace('_', '-')}", help=option.help, metavar=option.metavar)
    default = False if option.kind is bool else None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[option.kind, declared]
    )


# typer reads a command's options from its signature, and these are declared with the settings.
_config, _as_json, _ = inspect.signature(command).parameters.values()
_settings = [_parameter(name, option) for name, option in options(Settings).items()]
command.__signature__ = inspect.Signature([_config, *_settings, _as_json.replace(kind=_settings[0].kind)])  # type: ignore[attr-defined]
