"""`edgesched train`"""

import math
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgesched_cli.force_option import ForceOption
from edgesched_cli.printing import JsonOption, SeedOption, comma_list, note, print_json, print_table
from edgesched_cli.scores import print_conclusions

if TYPE_CHECKING:
    from edgesched.bundle import Blueprint


def command(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model file, or a built-in name such as bag10.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.msgpack", help="The bundle to write.")],
    objective: Annotated[
        str | None,
        typer.Option(metavar="entropy|map|marginal", help="Default: entropy; marginal if large; error for numbers."),
    ] = None,
    focus: Annotated[list[str] | None, typer.Option(metavar="VARIABLE", help="Score only these. Repeatable.")] = None,
    sensors: Annotated[str | None, typer.Option(metavar="A,B", help="Keep only these sensors.")] = None,
    algorithm: Annotated[
        str, typer.Option(metavar="expected|dqn", help="dqn is the paper's Algorithm 1.")
    ] = "expected",
    policy: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="network, greedy, timer, rota, round_robin or best_fixed. Default: network, or greedy if as good.",
        ),
    ] = None,
    price: Annotated[float, typer.Option(help="What a unit of cost is worth, in units of the objective.")] = 0.0,
    budget: Annotated[
        str | None, typer.Option(metavar="COST", help="The mean cost a step (0.25), or an amount a day (500/day).")
    ] = None,
    assets: Annotated[int, typer.Option(metavar="N", help="Train for a site. --budget is then the site's.")] = 1,
    bank: Annotated[
        str | None, typer.Option(metavar="DURATION", help="How long savings may be kept, such as 12h, or steps.")
    ] = None,
    seed: SeedOption = 0,
    effort: Annotated[float, typer.Option(help="Scales the length of training.")] = 1.0,
    filter_: Annotated[
        str | None, typer.Option("--filter", metavar="auto|exact|particles", help="Overrides the model file.")
    ] = None,
    particles: Annotated[int | None, typer.Option(help="Use a particle filter of this size.")] = None,
    start: Annotated[str, typer.Option(metavar="known|random", help="dqn's starting belief.")] = "known",
    force: ForceOption = False,
    json: JsonOption = False,
) -> None:
    """Train a policy for a model, and write its bundle and ONNX file."""
    from edgesched_models import read_model_file
    from edgesched_train import Settings, train

    choices: dict[str, Any] = {"objective": objective, "algorithm": algorithm, "policy": policy, "start": start}
    settings = Settings(
        focus=focus or (),
        sensors=comma_list(sensors),
        price=price,
        budget=budget,
        assets=assets,
        bank=bank,
        seed=seed,
        effort=effort,
        filter=filter_,
        particles=particles,
        **choices,
    )
    source = read_model_file(model)
    note(f"Loaded {source.origin}.")
    _tell(train(source, settings, output=output, force=force, progress=True).contents, output, json)


def _tell(contents: "Blueprint", output: Path, as_json: bool) -> None:
    from edgesched_export.bundles import bundle_paths

    record = contents.training
    if as_json:
        print_json({"policies": record.get("scores", {}), **record.get("scored_on", {}), **record["conclusions"]})
    else:
        if not record["conclusions"]["unscored"]:
            _print_scores(contents)
        print_conclusions(record.get("scores", {}), record["conclusions"], contents.model.step_seconds)
    if "because" in record:
        note(f"The policy is greedy, as {record['because']}. --policy network trains one anyway.")
    if record.get("settings", {}).get("stopped_early"):
        note("Training stopped early, as the network gained nothing over greedy. --policy network trains to the end.")
    written = " and ".join(map(str, bundle_paths(contents, output)))
    note(f"Wrote {written}. Try: edgesched run --bundle {shlex.quote(str(output))}")


def _print_scores(contents: "Blueprint") -> None:
    from edgesched_train.evaluation.intervals import Measurement
    from edgesched_train.evaluation.results import describe_reward, describe_run, figure_table

    def estimate(figure: dict[str, float | None]) -> Measurement:
        return Measurement(*(math.nan if value is None else value for value in (figure["mean"], figure["ci95"])))

    record, run = contents.training, contents.training["scored_on"]
    figures = {name: {key: estimate(each) for key, each in own.items()} for name, own in record["scores"].items()}
    leads = {name: estimate(lead) for name, lead in record["bundle_minus"].items()}
    print(describe_run(run, contents.model, contents.choices))
    print_table(figure_table(figures, contents.objective, contents.choices, leads))
    print(f"The lead is in reward: {describe_reward(contents.model, contents.objective, contents.choices)}.")
