"""`edgesched check`"""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgesched_cli.log_options import LogsArgument, with_log_options
from edgesched_cli.printing import JsonOption, note, print_json, print_table

if TYPE_CHECKING:
    from edgesched_models.checking import Check

_SHOWN = 10  # assets or alarms; --json has them all


@with_log_options
def command(
    bundle: Annotated[str, typer.Argument(metavar="BUNDLE", help="A bundle, or a built-in name such as station.")],
    logs: LogsArgument,
    json: JsonOption = False,
    **log_options: Any,
) -> None:
    """Check that a bundle's model still fits some logs. It needs no labels, and exits 1 if not."""
    from edgesched_models.checking import check

    result = check(bundle, logs, tell=note, **log_options)
    if json:
        print_json(result.as_json())
    else:
        _print_check(result)
    if not result.fits:
        raise typer.Exit(1)


def _print_check(result: "Check") -> None:
    if odd := result.odd_assets:
        print(f"The model no longer fits {len(odd):,} of the {result.asset_count:,} assets.")
    elif result.without_levels and not result.misfits:
        print(f"The model does not know {len(result.without_levels):,} of the {result.asset_count:,} assets.")
    else:
        print("The model still fits." if result.fits else "The model no longer fits.")
    for name in result.misfits:
        each = result.sensors[name]
        more = f" and {len(each.assets) - _SHOWN} more" if each.assets[_SHOWN:] else ""
        where = f" on {', '.join(each.assets[:_SHOWN])}{more}" if each.assets else ""
        print(f"{name} {each.how}{where}, since {each.since}.")
    for alarm in result.alarms[:_SHOWN]:
        print(f"The alarm {alarm.name} stands{f' on {alarm.asset}' if alarm.asset else ''}, since {alarm.since}.")
    if result.alarms[_SHOWN:]:
        print(f"{len(result.alarms) - _SHOWN} more alarms stand.")
    rows = [
        [name, f"{each.readings:,}", f"{each.misfit_share:.0%}", each.verdict] for name, each in result.sensors.items()
    ]
    print()
    print_table([["sensor", "readings", "misfit", "verdict"], *rows])
    if result.next_steps:
        print("", *(f"  {each}" if each.startswith("edgesched ") else each for each in result.next_steps), sep="\n")
