"""The scores that `train`, `eval` and `inspect` print alike."""

from collections.abc import Mapping
from typing import Any

from edgesched_cli.printing import print_table
from edgesched_train.evaluation.tables import ALARM_METHOD, Scores, alarm_table


def print_conclusions(scores: Scores, conclusions: Mapping[str, Any], step_seconds: float) -> None:
    """What follows the table of scores, or takes its place: the alarms, and the winner."""
    if conclusions.get("unscored"):
        print(conclusions["unscored"])
    if scores and (rows := alarm_table(scores, step_seconds)):
        print(f"\n{ALARM_METHOD}")
        print_table(rows, left=2)
    if conclusions.get("verdict"):
        print(f"\n{conclusions['verdict']}")
