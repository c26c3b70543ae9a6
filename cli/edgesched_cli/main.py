"""The entry point. Each command lives in `commands/`, and imports what is heavy only when it runs."""

import sys
from importlib import import_module

import typer

from edgesched.errors import EdgeschedError

# Command -> its module in `commands/`, which defines `command`.
COMMANDS = {
    "run": "run",
    "sim": "sim",
    "conform": "conform",
    "train": "train",
    "eval": "evaluate",
    "fit": "fit",
    "replay": "replay",
    "check": "check",
    "import": "import_model",
    "inspect": "inspect",
    "report": "report",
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


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_top)
    for name in [arguments[0]] if arguments and arguments[0] in COMMANDS else COMMANDS:
        app.command(name)(import_module(f"edgesched_cli.commands.{COMMANDS[name]}").command)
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
