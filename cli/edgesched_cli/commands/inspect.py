"""`edgesched inspect`."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import Annotated, Any

import typer

from edgesched_cli.printing import JsonOption, note, print_json, print_table
from edgesched_cli.scores import print_conclusions

Facts = dict[str, Any]

_MOST_LISTED = 8
_OBJECTIVES = {
    "entropy": "least entropy",
    "map": "highest top probability",
    "marginal": "fewest wrong variables",
    "error": "least mean error",
}
_HEADLINE_FIGURES = ("reward", "entropy", "map_probability", "hit_rate", "accuracy", "cost")


def command(
    file: Annotated[
        str, typer.Argument(metavar="BUNDLE|MODEL", help="A path, or a built-in name: bag10, bag10.msgpack.")
    ],
    as_json: JsonOption = False,
) -> None:
    """Check a model file or a bundle, and explain what it holds."""
    from edgesched_models.describing import describe

    facts = describe(file)
    note(f"Loaded {facts['origin']}.")
    if as_json:
        print_json(facts)
        return
    states = f"{facts['states']:,}" if facts["states"] < 10**9 else f"about 2^{facts['states'].bit_length() - 1}"
    step = _time(facts, 1)
    state = (
        f"{len(facts['numbers'])} number{'s' * (len(facts['numbers']) > 1)}" if facts["numbers"] else f"{states} states"
    )
    print(f"{facts['name']}: a {facts['kind']} with {state} and a step of {step}")
    for rows in _tables(facts):
        if len(rows) > 1:
            print()
            print_table(rows, left=len(rows[0]))
    print()
    print_table([*_model_summary(facts), *(_bundle_summary(facts) if facts["kind"] == "bundle" else ())], left=2)
    training = facts.get("training", {})
    conclusions = training.get("conclusions", {})
    if training.get("scores") and not conclusions.get("unscored"):
        _print_scores(training)
    print_conclusions(training.get("scores", {}), conclusions, facts["step_seconds"])


def _listed(items: Iterable[object], separator: str = ", ") -> str:
    texts = [str(item) for item in items]
    more = f"{separator}... ({len(texts)} in all)" if len(texts) > _MOST_LISTED else ""
    return separator.join(texts[:_MOST_LISTED]) + more or "nothing"


def _time(facts: Facts, steps: int | None) -> str | None:
    from edgesched.model.durations import format_duration

    return None if steps is None else format_duration(steps * facts["step_seconds"])


def _subset(names: list[str]) -> str:
    return " + ".join(names) or "nothing"


def _form(number: Facts) -> str:
    parts = {
        "a helper's level" if number["helper"] else "a level": True,
        "a proportional scale": number["proportional"],
        "a daily pattern": number["daily"],
        f"{number['swings']} swing{'s' * (number['swings'] > 1)}": number["swings"],
    }
    return _listed(part for part, is_there in parts.items() if is_there)


def _tables(facts: Facts) -> Iterator[list[list[str]]]:
    def values(variable: Facts) -> str:
        return _listed(variable["values"]) + (
            f" ({variable['regimes']} regimes each)" if variable["regimes"] > 1 else ""
        )

    def readings(sensor: Facts) -> str:
        if "sd" in sensor:
            return f"numbers, sd {sensor['sd']:g}"
        numbers = f"numbers in {len(sensor['edges']) + 1} bins" if sensor["edges"] else "Gaussian numbers"
        return _listed(sensor["readings"]) if sensor["readings"] else numbers

    yield [["Variable", "Values", "Depends on"]] + [
        [name, values(each), _listed(each["parents"] + ["the time of day"] * each["daily"])]
        for name, each in facts["variables"].items()
    ]
    yield [["Number", "Unit", "Start", "Drift a step", "Has", "Follows"]] + [
        [name, each["unit"], f"{each['start']:g}", f"{each['drift']:g}", _form(each), _listed(each["follows"])]
        for name, each in facts["numbers"].items()
    ]
    yield [["Sensor", "Watches", "Readings", "Cost", "To switch on", "Warm-up"]] + [
        [
            name,
            _listed(each["watches"]),
            readings(each),
            *(f"{each[k]:g}" for k in ("cost", "switch_on_cost", "warmup")),
        ]
        for name, each in facts["sensors"].items()
    ]
    yield [["Control", "Probability", "Changes"]] + [
        [name, f"{each['probability']:.3g}", _listed(each["changes"])] for name, each in facts["controls"].items()
    ]
    yield [["Alarm", "When", "Raised at", "Cleared below", "Within"]] + [
        [
            name,
            each["when"],
            f"{each['raise_at']:g}",
            f"{each['clear_at']:g}",
            _time(facts, each["within"]) or "default",
        ]
        for name, each in facts["alarms"].items()
    ]


def _model_summary(facts: Facts) -> Iterator[list[str]]:
    schedule = facts["schedule"]
    counts = " to ".join(map(str, sorted({schedule["at_least"], schedule["at_most"]})))
    if schedule["subsets"]:
        yield ["Schedule", f"one of: {_listed(map(_subset, schedule['subsets']))}"]
    else:
        yield ["Schedule", f"{counts} of the sensors in each step"]
    for group in schedule["exclusive"]:
        yield ["", f"never on together: {_listed(group)}"]
    for key, meaning in (("always", "read in every step"), ("passive", "never asked")):
        if schedule[key]:
            yield ["", f"{meaning}: {_listed(schedule[key])}"]
    if schedule["max_silence"] is not None:
        yield ["", f"at most {schedule['max_silence']} steps in a row with no reading asked for"]
    yield ["Episode", f"{facts['episode']['steps']:,} steps, scored from step {facts['episode']['score_from']}"]
    yield ["Filter", facts["method"]]


def _bundle_summary(facts: Facts) -> Iterator[list[str]]:
    from edgesched.model.durations import rough_duration

    objective, policy, training = facts["objective"], facts["policy"], facts["training"]
    focus = f", on {_listed(objective['focus'])}" if objective["focus"] else ""
    yield ["Objective", f"{objective['kind']} ({_OBJECTIVES[objective['kind']]}){focus}"]
    each = f", for each of {facts['assets']:,} assets" if facts["assets"] > 1 else ""
    yield ["Budget", "none" if facts["budget"] is None else f"a mean cost of {facts['budget']:g} a step{each}"]
    if facts["price"]:
        yield ["Price", f"{facts['price']:g} for each unit of cost"]
    for name, check in islice(facts["checks"].items(), _MOST_LISTED):
        waits = {"checked at least every": check["every"], "blind after": check["blind_after"]}
        told = [f"{words} {rough_duration(steps * facts['step_seconds'])}" for words, steps in waits.items() if steps]
        yield ["Alarm", "; ".join([f"{name} is shown by {_listed(check['shown_by'])}", *told])]
    if policy["kind"] == "cycle":
        runs = ((_subset(names), len(list(run))) for names, run in groupby(policy["cycle"]))
        yield ["Policy", "a fixed cycle: " + _listed((name + f" for {n} steps" * (n > 1) for name, n in runs), "; ")]
    else:
        kind = f"a Q-network of {policy['onnx_bytes'] / 1000:.0f} KB" if policy["kind"] == "network" else "greedy"
        yield ["Policy", f"{kind}, choosing among {len(facts['subsets'])} subsets of the sensors"]
    record = [f"{key.replace('_', ' ')} {value}" for key, value in training.items() if isinstance(value, str | int)]
    if record:
        yield ["Training", ", ".join(record)]
    yield ["SHA-256", f"{facts['sha256']} (hash and self-test passed)"]


def _print_scores(training: Facts) -> None:
    def cell(figure: Facts) -> str:
        return " ± ".join(f"{figure[key]:.3f}" for key in ("mean", "ci95") if figure.get(key) is not None) or "n/a"

    scores, run = training["scores"], training.get("scored_on")
    figures = [figure for figure in _HEADLINE_FIGURES if any(figure in own for own in scores.values())]
    where = f", on {run['episodes']:,} simulated episodes of {run['steps']:,} steps" if run else ""
    print(f"\nScores after training{where} (means with 95% intervals):")
    print_table(
        [["policy", *figures], *([name, *(cell(own.get(f, {})) for f in figures)] for name, own in scores.items())]
    )
