"""The entry point. Each command lives in `commands/`, and imports what is heavy only when it runs."""

import gc
import sys
from importlib import import_module

import typer

# Command -> its module in `commands/`, which defines `command`, and its line in the help. In a newcomer's order.
COMMANDS = {
    "fit": ("fit", "Fit a model file to logs."),
    "train": ("train", "Train a policy for a model, and write its bundle."),
    "replay": ("replay", "Try a bundle on logs, beside simpler policies."),
    "run": ("run", "Run a bundle as a gateway, on real or simulated sensors."),
    "check": ("check", "Check that a bundle's model still fits new logs."),
    "report": ("report", "Chart or export a gateway's logs."),
    "eval": ("evaluate", "Compare a bundle with the baselines, in simulation."),
    "inspect": ("inspect", "Check a model file or a bundle, and explain it."),
    "import": ("import_model", "Make a model of a Boolean network or an attack graph."),
    "conform": ("conform", "Try a config's sensors, or check a board's firmware."),
    "sim": ("sim", "Be a simulated sensor node on a pseudo-terminal."),
}

_TRAIN_LIBRARIES = (
    "torch",
    "onnx",
    "threadpoolctl",
    "tqdm",
    "gymnasium",
    "matplotlib",
    "jinja2",
    "pandas",
    "biodivine_aeon",
    "scipy",
    "sklearn",
    "pyarrow",
    "python_calamine",
    "tomlkit",
)
_EXTRAS = dict.fromkeys(_TRAIN_LIBRARIES, "train") | {"pymodbus": "modbus", "paho": "mqtt", "gpiozero": "gpio"}


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"edgesched {version('edgesched')}")
        raise typer.Exit


def _top(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True, help="Print the version."),
) -> None:
    """Track a hidden state with a Bayesian filter, and let a trained policy pick which sensors to read."""


def _load(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_top)
    for name in [arguments[0]] if arguments and arguments[0] in COMMANDS else COMMANDS:
        module, summary = COMMANDS[name]
        app.command(name, short_help=summary)(import_module(f"edgesched_cli.commands.{module}").command)
    return app


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    gc.disable()  # what imports make is never garbage, and searching it took a tenth of the start
    from edgesched.errors import EdgeschedError

    app = _load(arguments)
    gc.freeze()
    gc.enable()
    try:
        app(arguments, prog_name="edgesched")
    except EdgeschedError as error:
        message = str(error)
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        message = (
            f'this needs the [{extra}] extra. Install edgesched[{extra}]; in its checkout: pip install ".[{extra}]"'
        )
    else:
        return
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)
