"""`edgesched conform`"""

from typing import Annotated

import typer

from edgesched_cli.printing import JsonOption, note, print_json


def command(
    port: Annotated[str, typer.Option(help="The board's serial port, or a pyserial URL.")],
    baud: Annotated[int, typer.Option(help="The line's speed.")] = 115200,
    timeout: Annotated[float, typer.Option(help="Seconds that the board may take to answer.")] = 2.0,
    bundle: Annotated[str | None, typer.Option(help="Also check that it has this bundle's sensors.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Check that a board speaks the native protocol. It powers each sensor briefly. Exits 1 if a check fails."""
    from edgesched import Bundle
    from edgesched_sim.conformance import conform

    loaded = Bundle.load(bundle) if bundle else None
    if loaded:
        note(f"Loaded {loaded.origin}.")
    verdicts = []
    for verdict in conform(port, baud=baud, timeout=timeout, model=loaded.model if loaded else None):
        verdicts.append(verdict)
        line = f"FAIL  {verdict.check}: {verdict.failure}" if verdict.failure else f"ok    {verdict.check}"
        (note if as_json else print)(line)
    failures = {verdict.check: verdict.failure for verdict in verdicts if verdict.failure}
    if as_json:
        print_json({"checks": len(verdicts), "passed": len(verdicts) - len(failures), "failures": failures})
    else:
        print(f"{port} passed {len(verdicts) - len(failures)} of {len(verdicts)} checks.")
    raise typer.Exit(1 if failures else 0)
