"""`edgesched replay`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgesched_cli.force_option import ForceOption
from edgesched_cli.limit_options import limit_option, parse_limits
from edgesched_cli.log_options import LogsArgument, with_log_options
from edgesched_cli.printing import JsonOption, SeedOption, comma_list, note, print_json, print_table

if TYPE_CHECKING:
    from edgesched_train.replay import Replay

_TRAINING_HELP = "A log that the model was fitted to. Adds plain classifiers as baselines. Repeatable."
_FAULT_HELP = (
    "Inject dead, out_of_range or stuck, as KIND[:SENSOR][=VALUE][@PERCENT]. By default the most-read sensor "
    "fails 25% into each log. Repeatable."
)


@with_log_options
def command(
    bundle: Annotated[str, typer.Argument(metavar="BUNDLE", help="A bundle, or a built-in name such as station.")],
    logs: LogsArgument,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a page with plots.")] = None,
    policies: Annotated[str | None, typer.Option(metavar="A,B", help="Only these, and the bundle.")] = None,
    fault: Annotated[list[str] | None, typer.Option(metavar="KIND", help=_FAULT_HELP)] = None,
    training: Annotated[list[Path] | None, typer.Option(metavar="LOG", help=_TRAINING_HELP)] = None,
    above: Annotated[list[str] | None, limit_option("above")] = None,
    below: Annotated[list[str] | None, limit_option("below")] = None,
    force: ForceOption = False,
    seed: SeedOption = 0,
    json: JsonOption = False,
    **log_options: Any,
) -> None:
    """Run a bundle and simpler policies over logs, showing each only the readings it asks for."""
    from edgesched import Bundle
    from edgesched_train.replay import replay

    loaded = Bundle.load(bundle)
    note(f"Loaded {loaded.origin}.")
    result = replay(
        loaded,
        logs,
        policies=comma_list(policies),
        faults=fault or (),
        training=training or (),
        above=parse_limits("above", above),
        below=parse_limits("below", below),
        force=force,
        seed=seed,
        report=report,
        progress=True,
        tell=note,
        **log_options,
    )
    for line in result.notes:
        note(f"note: {line}")
    if json:
        print_json(result.as_json())
    else:
        _print_replay(result)
    if report:
        note(f"Wrote {report}.")


def _print_replay(result: "Replay") -> None:
    found = result.recommendation
    print(found.reason, *found.findings, *result.detections, sep="\n")
    if found.command:
        print(f"To export {found.policy}:\n  {found.command}")
    print()
    print_table(result.summary())
    print(f"\n{result.description}")
    for title, rows in result.tables().items():
        print(f"\n{title}")
        print_table(rows)
