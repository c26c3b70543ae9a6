"""Judging a trial of numbers against the full logs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edgesched.bundle import Blueprint
from edgesched.filters import Filter
from edgesched.model.numbers import read_cost
from edgesched.policies import Policy
from edgesched.policies.rules import Rules
from edgesched_train.baselines import Baseline
from edgesched_train.replay.blocks import Blocks
from edgesched_train.replay.detection import detect
from edgesched_train.replay.entries import export_command, make_entries
from edgesched_train.replay.numbers.excursions import Band, usual_band
from edgesched_train.replay.numbers.results import NumberReplay
from edgesched_train.replay.numbers.scoring import HALVING_HOLD, TIMER_HOLD, Figures, NumberCard
from edgesched_train.replay.numbers.target import make_target
from edgesched_train.replay.numbers.verdict import recommend
from edgesched_train.replay.trial import Trial

_READS_IN_A_BLOCK = 30
_OTHER_BUDGETS = (0.25, 0.5, 2, 4)  # times the bundle's own


def replay_numbers(
    trial: Trial, policies: Sequence[str] | None, bands: dict[str, Band], report: str | Path | None
) -> NumberReplay:
    bundle, contents, card = trial.bundle, trial.bundle.contents, _scorecard(trial, bands)
    wanted = ["timer", TIMER_HOLD, HALVING_HOLD] if policies is None else policies
    holding = [name for name in wanted if name in (TIMER_HOLD, HALVING_HOLD)]
    entries = make_entries(contents, [name for name in wanted if name not in holding], trial.seed, trial.progress)
    figures, reads = {}, {}
    for name, playback in trial.playbacks(entries):
        figures[name], reads[name] = card.of_playback(playback), dict(playback.reads.most_common())
    if spent := float(card.spending(trial.own).sum()):
        figures |= {name: card.of_holding(name, spent) for name in holding}

    names, taken = [each.number.name for each in card.targets], trial.own.asked.sum(axis=0)
    fewest = min(int(taken[each.sensors].sum()) for each in card.targets)
    result = NumberReplay(
        policies=figures,
        reads=reads,
        recommendation=recommend(figures, contents, fewest, lambda name: export_command(bundle, name, trial.seed)),
        numbers={
            name: {
                "unit": each.number.unit,
                "limits": str(band),
                "excursions": int(band.missed(each, each.truth)[1].sum()),
            }
            for name, each, band in zip(names, card.targets, card.bands, strict=True)
        },
        budgets={} if report is None else _at_other_budgets(trial, card, figures["bundle"]),
        detections=[detect(fault, trial.tapes, trial.own, trial.clean, []) for fault in trial.faults],
        blocks=card.targets[0].blocks.count,
        **trial.facts(),
    )
    if report is not None:
        from edgesched_train.reports.numbers import write_report  # matplotlib is slow to import

        write_report(report, trial, result, card)
    return result


def _scorecard(trial: Trial, bands: dict[str, Band]) -> NumberCard:
    model, asked = trial.bundle.model, trial.clean.asked
    askable = {sensor for subset in trial.bundle.contents.choices.subsets for sensor in subset}
    costs = np.array([read_cost(each) * (at in askable) for at, each in enumerate(model.sensors)])
    blocks = Blocks(trial.rows, int(asked[:, list(askable)].sum()) // _READS_IN_A_BLOCK, trial.seed)
    targets = [make_target(model, number, trial.tapes, asked, costs, blocks) for number in model.tracked]
    chosen = [bands.get(each.number.name) or usual_band(model, each) for each in targets]
    return NumberCard(model, targets, chosen, costs, trial.tapes, trial.seed)


@dataclass(frozen=True)
class _Rebudgeted:
    """The bundle's policy under rules with another budget, which its price must follow."""

    contents: Blueprint

    def build(self, belief_filter: Filter, rules: Rules) -> Policy:
        rules.trained_budget = self.contents.choices.budget
        rules.set_budget(rules.choices.budget)
        return self.contents.policy.build(belief_filter, rules)


def _at_other_budgets(trial: Trial, card: NumberCard, own: Figures) -> dict[float, Figures]:
    """As under `run --budget`. One that the rules cannot keep, or that reads in every step, is left out."""
    contents, found = trial.bundle.contents, {}
    if contents.choices.budget is None:
        return {}
    rules = Rules(contents.model, contents.choices)
    for factor in _OTHER_BUDGETS:
        budget = rules.standing_cost + factor * rules.income
        if rules.least_budget <= budget <= rules.standing_cost + rules.dearest:
            entry = Baseline(_Rebudgeted(contents), replace(contents.choices, budget=budget))
            found[budget] = card.of_playback(trial.play(f"at {budget:.3g} a step", entry))
    return dict(sorted({**found, contents.choices.budget: own}.items()))
