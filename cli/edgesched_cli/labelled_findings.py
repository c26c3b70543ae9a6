"""What `fit --state` prints."""

from typing import Any

from edgesched_cli.printing import print_table

_NOTABLE = 0.1


def print_labelled_findings(found: dict[str, Any]) -> None:
    print(
        f"{found['rows']:,} rows, {found['labelled_rows']:,} labelled; step {found['step']}; {found['gaps']:,} gaps.\n"
    )
    states = [
        [f"{name} = {value}", f"{each['rows']:,}", f"{each['events']:,}"]
        for name, values in found["states"].items()
        for value, each in values.items()
    ]
    print_table([["state", "rows", "events"], *states])
    print()
    sensors = [
        [
            name,
            each["verdict"],
            f"{each['information']:.0%}",
            str(each["bins"]),
            f"{each['tempering']:g}",
            f"{each['empty']:.0%}",
        ]
        for name, each in sorted(found["sensors"].items(), key=lambda pair: -pair[1]["information"])
    ]
    print_table([["sensor", "verdict", "doubt removed", "bins", "tempering", "empty"], *sensors])
    print()
    for name, reason in found["left_out"].items():
        print(f"Left out {name}: {reason}.")
    if found["controls"]:
        print(f"Controls: {', '.join(found['controls'])}.")
    print(f"Hidden regimes for each value: {', '.join(f'{n} of {name}' for name, n in found['regimes'].items())}.")
    for name in found["daily"]:
        print(f"The changes of {name} follow the time of day, and the model uses that.")
    for state, others in found["looks_like"].items():
        if (share := sum(others.values())) >= _NOTABLE:
            print(f"Expect about {share:.0%} of the spells of {state} to look like {max(others, key=others.get)}.")
    validation = found["validation"]
    every, guess = validation["read_every"], validation["accuracy_of_commonest_value"]
    print(
        f"On held-out parts of these logs, reading all sensors every {f'{every} steps' if every > 1 else 'step'} gave "
        f"{validation['accuracy']:.1%} accuracy; always guessing the commonest value gives {guess:.1%}."
    )
