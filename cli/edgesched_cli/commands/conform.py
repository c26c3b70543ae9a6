"""`edgesched conform`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from edgesched.errors import InputError
from edgesched_cli.printing import JsonOption, note, print_json, print_table


def command(
    config: Annotated[Path | None, typer.Option(help="Try every sensor of this gateway config once.")] = None,
    listen: Annotated[
        float, typer.Option(help="With --config: seconds to wait for sensors that cannot be asked.")
    ] = 5.0,
    port: Annotated[
        str | None, typer.Option(help="Check the protocol of the board on this port or pyserial URL.")
    ] = None,
    baud: Annotated[int, typer.Option(help="The line's speed.")] = 115200,
    timeout: Annotated[float, typer.Option(help="Seconds that the board may take to answer.")] = 2.0,
    bundle: Annotated[str | None, typer.Option(help="Also check that it has this bundle's sensors.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Try a config's sensors, or check a board's protocol. Each sensor is powered briefly. Exits 1 on a failure."""
    if config is not None:
        failed = _try_sensors(config, bundle, port, listen, as_json)
    elif port is not None:
        failed = _check_protocol(port, baud, timeout, bundle, as_json)
    else:
        raise InputError("Give --config to try a gateway's sensors, or --port to check a board's protocol.")
    raise typer.Exit(int(failed))


def _try_sensors(config: Path, bundle: str | None, port: str | None, listen: float, as_json: bool) -> bool:
    from edgesched.gateway.config import load_settings
    from edgesched.links.panel import full_name
    from edgesched_sim.roll_call import roll_call

    attempts = list(roll_call(load_settings(config, bundle=bundle, port=port), listen))
    failures, read = sum(bool(each.problem) for each in attempts), sum(each.reading is not None for each in attempts)
    if as_json:
        print_json({"sensors": [asdict(each) for each in attempts], "read": read, "failed": failures})
        return failures > 0
    rows = [
        (
            "FAIL" if each.problem else "quiet" if each.reading is None else "ok",
            full_name(each.asset, each.sensor),
            "-" if each.reading is None else f"{each.reading!r:.40}",
            "-" if each.seconds is None else f"{each.seconds * 1000:,.1f} ms",
            each.problem or each.remark or "",
        )
        for each in attempts
    ]
    print_table([("", "sensor", "reading", "time", ""), *rows], left=5)
    print(f"{read} of {len(attempts)} sensors gave a reading, and {failures} failed.")
    return failures > 0


def _check_protocol(port: str, baud: int, timeout: float, bundle: str | None, as_json: bool) -> bool:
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
    return bool(failures)
