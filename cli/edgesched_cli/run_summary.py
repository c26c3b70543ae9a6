"""The summary at the end of `edgesched run`."""

import shlex
from collections.abc import Iterator
from typing import Any

from edgesched.gateway import RunTotals

_MOST_ROWS = 20


def _rows(title: str, rows: list[tuple[str, str]]) -> Iterator[str]:
    if rows:
        width = max(len(name) for name, _ in rows[:_MOST_ROWS])
        yield from ("", title, *(f"  {name:<{width}}  {text}" for name, text in rows[:_MOST_ROWS]))
        if len(rows) > _MOST_ROWS:
            yield f"  and {len(rows) - _MOST_ROWS} more; --json lists them all"


def _means(figures: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "entropy", f"{figures['entropy']:.3f} nats (0 is certainty)"
    yield "top state's probability", f"{figures['map_probability']:.3f}"
    if figures["hit_rate"] is not None:
        yield "top state was the true one", f"{figures['hit_rate']:.1%} of steps"
    budget = "" if figures["budget"] is None else f" (budget {figures['budget']:.4g})"
    yield "policy's cost, had it been in charge" if figures["shadow"] else "cost", f"{figures['cost']:.4g}{budget}"


def summary_lines(totals: RunTotals) -> Iterator[str]:
    figures, steps = totals.figures(), totals.steps
    source = "simulated sensors" if figures["source"] == "simulated" else figures["source"]
    yield f"Ran {steps:,} step{'s' * (steps != 1)} of {figures['model']} on {source} in {totals.seconds:.1f} s."
    if totals.last is None:
        return
    if totals.unanswered or totals.missed_steps:
        yield f"{totals.unanswered:,} got no reply, and {totals.missed_steps:,} more were missed in stalls."
    yield from _rows("Mean of all steps", list(_means(figures)))
    use = [(name, f"{count / steps:6.1%}") for name, count in totals.sensor_steps.most_common()]
    yield from _rows("Share of steps in which each sensor was chosen", use)
    likeliest = {
        name: max(each.items(), key=lambda pair: pair[1]) for name, each in totals.last.posterior.marginals.items()
    }
    width = max(len(str(value)) for value, _ in likeliest.values())
    beliefs = [(name, f"= {value!s:<{width}}  {probability:6.1%}") for name, (value, probability) in likeliest.items()]
    yield from _rows(f"Most probable values at step {totals.last.number:,}", beliefs)
    yield from _rows("Steps with each flag", [(flag, f"{count:,}") for flag, count in totals.flags.most_common()])
    yield ""
    if figures["alarms"]:
        yield f"Alarms still raised: {', '.join(figures['alarms'])}"
    for output, count in totals.dropped.items():
        if count:
            yield f"Dropped from the {output} output: {count:,} steps"
    if totals.log_path and totals.dropped.get("log", 0) < steps:
        yield f"The log is in {totals.log_path}."
        yield f"For charts, with the [train] extra: edgesched report {shlex.quote(totals.log_path)}"
