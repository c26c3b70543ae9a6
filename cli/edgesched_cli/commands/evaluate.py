"""`edgesched eval`"""

from pathlib import Path
from typing import Annotated

import typer

from edgesched_cli.force_option import ForceOption
from edgesched_cli.printing import JsonOption, SeedOption, comma_list, note, print_json, print_table
from edgesched_cli.scores import print_conclusions


def command(
    bundle: Annotated[str, typer.Argument(metavar="BUNDLE", help="A bundle, or a built-in name such as bag10.")],
    episodes: Annotated[int | None, typer.Option(min=1, help="Default: 1,000; fewer on a large model.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="In each episode. Default: the model's.")] = None,
    seed: SeedOption = 0,
    policies: Annotated[str | None, typer.Option(metavar="A,B", help="Only these baselines.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a page with plots.")] = None,
    budgets: Annotated[
        str | None,
        typer.Option(
            metavar="A,B|none",
            help="Budgets for the report's curve. Default: five round the bundle's own.",
        ),
    ] = None,
    force: ForceOption = False,
    json: JsonOption = False,
) -> None:
    """Compare a bundle's policy with the baselines, on the same simulated episodes."""
    from edgesched import Bundle
    from edgesched_train import evaluate
    from edgesched_train.evaluation.results import describe_reward

    loaded = Bundle.load(bundle)
    note(f"Loaded {loaded.origin}.")
    evaluation = evaluate(
        loaded,
        episodes=episodes,
        steps=steps,
        seed=seed,
        policies=comma_list(policies),
        report=report,
        budgets=[] if budgets == "none" else comma_list(budgets),
        force=force,
        progress=True,
    )
    if json:
        print_json(evaluation.as_json())
    else:
        contents, facts = loaded.contents, evaluation.as_json()
        if not facts["unscored"]:
            print(evaluation.description)
            print_table(evaluation.table())
            print(f"The lead is in reward: {describe_reward(contents.model, contents.objective, contents.choices)}.")
        print_conclusions(facts["policies"], facts, contents.model.step_seconds)
    if report:
        note(f"Wrote {report}.")
