"""What `fit --track` found, as text."""

from typing import Any

from edgesched_cli.printing import print_table


def print_number_findings(found: dict[str, Any]) -> None:
    rows = [
        [name, _uses(each), f"{each['readings']:,}", f"{each['error']:.3g}", f"{each['hold_error']:.3g}"]
        for name, each in found["numbers"].items()
    ]
    print_table([["number", "its estimate uses", "readings", "error", "error of holding"], *rows], left=2)
    print("\nErrors are means just before a read, over gaps of many lengths in held-out parts of these logs.")
    for name, reason in found["left_out"].items():
        print(f"Left out {name}: {reason}.")


def _uses(number: dict[str, Any]) -> str:
    if number["held"]:
        return "only the last reading: the logs support no more"
    return ", ".join(["recent readings", *["a daily cycle"] * number["daily"], *number["follows"]])
