"""What `fit` prints after `--healthy`, `--states` and `--update`."""

from typing import Any

from edgesched_cli.printing import print_table

_MOST_MOVES = 30  # --json has them all
_UNITS = (("days", 86400), ("hours", 3600), ("min", 60), ("s", 1))


def print_healthy(found: dict[str, Any]) -> None:
    modes, rates = found["modes"], found["false_alarms"]
    print(
        f"{found['rows']:,} rows; step {found['step']}; {len(modes)} mode{'s' * (len(modes) > 1)} of normal running.\n"
    )
    names = [f"mode {at} ({each['share']:.0%})" for at, each in enumerate(modes, 1)] if modes[1:] else ["normal"]
    rows = [[name, *_readings(modes, name), each["change"]] for name, each in found["sensors"].items()]
    print_table([["sensor", *names, "a change is"], *rows])
    print()
    _print_left_out(found)
    if own := found["with_own_levels"]:
        print(f"Each asset has its own levels for {', '.join(own)}. The table is for a typical one.")
    site = f" from each asset, or {rates['a_day']:.2g} a day from all {found['assets']:,}" * (found["assets"] > 1)
    print(
        f"False alarms: {rates['accepted']} accepted{site} (--false-alarms).\nWith every sensor read, "
        f"{_length(rates['seconds_tried'])} of these logs raised {rates['in_logs'] or 'none'}."
    )


def print_states(found: dict[str, Any]) -> None:
    states = list(found["states"].values())
    print(
        f"{found['rows']:,} rows; step {found['step']}; log-likelihood {found['log_likelihood_per_row']:.4f} a row.\n"
    )
    print_table(
        [
            ["", *found["states"]],
            *([name, *_readings(states, name)] for name in states[0]["readings"]),
            ["share of the time", *(f"{each['share']:.1%}" for each in states)],
            ["spells", *(f"{each['spells']:,}" for each in states)],
            ["mean stay", *(_length(each["mean_stay_seconds"]) for each in states)],
        ]
    )
    print()
    _print_left_out(found)
    print("Name the states in the model file's `values`, and add an alarm for any that matters.")


def print_update(found: dict[str, Any]) -> None:
    moved, held_out = found["moved"], found["held_out"]
    print(f"{found['rows']:,} rows ({found['labelled_rows']:,} labelled), with {found['readings']:,} readings.\n")
    if not moved and "readings" in held_out:
        print("Nothing moved: these logs give no clear reason to change the model.")
        return
    print_table([["moved", "when", "before", "after"], *(list(each.values()) for each in moved[:_MOST_MOVES])])
    if moved[_MOST_MOVES:]:
        print(f"And {len(moved) - _MOST_MOVES} more, which --json lists.")
    unit = "reading" if "readings" in held_out else "label"
    if held_out[unit + "s"]:
        print(
            f"\nOn {held_out[unit + 's']:,} held-out {unit}s, the new model gains {held_out['gain']:.2g} nats a {unit}."
        )


def _readings(states: list[dict[str, Any]], sensor: str) -> list[str]:
    from edgesched_models.fitting.unlabelled.describing import in_words

    return [in_words(each["readings"][sensor]) for each in states]


def _print_left_out(found: dict[str, Any]) -> None:
    for name, reason in found["left_out"].items():
        print(f"Left out {name}: {reason}.")


def _length(seconds: float) -> str:
    unit, size = next((each for each in _UNITS if seconds >= 2 * each[1]), _UNITS[-1])
    return f"{float(f'{seconds / size:.3g}'):,g} {unit}"
