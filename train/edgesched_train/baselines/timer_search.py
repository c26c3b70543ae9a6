"""Searching by simulation for the best fixed subset, the best short rota and the best timer."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from edgesched.arrays import Ints
from edgesched.policies import Policy, PolicySpec
from edgesched.policies.timer import likeness
from edgesched_train.baselines.timer_plans import TimerPlan, TimerWriter, round_robin
from edgesched_train.simulation.trials import FEWEST_EPISODES, Trials

_LONGEST_SEARCHED = 4
_SHORTLIST = 8
_MOST_TRIED_WHOLE = 64
_PAUSES = (1, 2, 4, 7, 12, 20, 35, 60, 100, 200)


class TimerSearch:
    def __init__(self, trials: Trials, guide: PolicySpec, rota: TimerPlan | None = None) -> None:
        """The subsets that `guide` likes are tried too: among many, the search alone can miss them.

        `rota` is the best one, if that is known.
        """
        self._trials, self._rules, self._guide, self._rota = trials, trials.rules, guide, rota
        self.write = TimerWriter(trials.rules)

    def _ranked(self, timer_plans: Iterable[TimerPlan], fewest_episodes: int = FEWEST_EPISODES) -> list[TimerPlan]:
        """Best first. Those with the same cycle count once."""
        by_cycle: dict[tuple[int, ...], TimerPlan] = {}
        for plan in timer_plans:
            by_cycle.setdefault(self.write(plan), plan)
        candidates = list(by_cycle.values())
        if len(candidates) == 1:
            return candidates
        plans = np.array([np.resize(cycle, self._trials.steps) for cycle in by_cycle])
        used, places = np.unique(plans, return_inverse=True)
        preferences = np.array([likeness(self._rules, subset) for subset in used])

        def policy_for(variants: Ints) -> Policy:
            return lambda situation: preferences[places[variants, situation.step - 1]]

        scores = self._trials(len(plans), policy_for, fewest_episodes)
        return [candidates[index] for index in np.argsort(-scores, kind="stable")]

    @cached_property
    def _shortlist(self) -> list[int]:
        """The best subsets on their own. Among many, a sample picks the sensors to try together."""
        members = self._rules.members
        subsets = np.flatnonzero(members.any(axis=1))
        if len(subsets) > _MOST_TRIED_WHOLE and members.sum(axis=1).max() > 1:
            sizes = members[subsets].sum(axis=1)
            smallest = subsets[sizes == sizes.min()]
            sample = np.random.default_rng(0).permutation(smallest)[:_MOST_TRIED_WHOLE].tolist()
            ranked = [each.visits[0] for each in self._ranked(TimerPlan((subset,)) for subset in sample)]
            merit = (0.8 ** np.arange(len(ranked))) @ members[ranked]
            promising = subsets[np.argsort(-(members[subsets] @ merit), kind="stable")[:_MOST_TRIED_WHOLE]]
            subsets = np.unique([*ranked[:_SHORTLIST], *promising])
        ranked = [each.visits[0] for each in self._ranked(TimerPlan((subset,)) for subset in subsets.tolist())]
        return ranked[: 2 * _SHORTLIST if len(ranked) > 4 * _SHORTLIST else _SHORTLIST + 2]

    @cached_property
    def _favourites(self) -> list[int]:
        """The subsets that the guide reads most, commonest first."""
        counts = self._trials.reads_of(self._guide) * self._rules.members.any(axis=1)
        return [subset for subset in np.argsort(-counts, kind="stable")[:_SHORTLIST].tolist() if counts[subset]]

    @cached_property
    def best_fixed(self) -> TimerPlan:
        return self._ranked(TimerPlan((subset,)) for subset in self._shortlist[:4] + self._favourites[:2])[0]

    @cached_property
    def best_rota(self) -> TimerPlan:
        """The best of a beam search that adds one visit at a time, and of the guide's favourites in turn."""
        if self._rota:
            return self._rota
        beam, finalists = [TimerPlan((subset,)) for subset in self._shortlist[:2]], [self.best_fixed]
        for _ in range(_LONGEST_SEARCHED - 1):
            beam = self._ranked(TimerPlan((*each.visits, subset)) for each in beam for subset in self._shortlist)[:2]
            finalists += beam
        finalists += [TimerPlan(tuple(self._favourites[: last + 1])) for last in range(1, len(self._favourites))]
        return self._ranked(finalists, 4 * FEWEST_EPISODES)[0]

    @cached_property
    def timer(self) -> TimerPlan:
        """The best rota, or better: with pauses, bursts of reads, or cheap sensors between dear ones."""
        rules = self._rules
        is_plain = rules.reads.sum() == max(len(rules.model.tracked), 1)  # one sensor, or one for each number
        if is_plain and not (rules.has_memory or rules.choices.price):
            return round_robin(rules)
        starts = [self.best_rota, *(TimerPlan((subset,)) for subset in self._shortlist[:5])]
        pauses = _PAUSES if rules.choices.price else ()  # without a price, a longer pause than needed saves nothing
        best = self._ranked(replace(each, pause=pause) for each in starts for pause in (0, *pauses))[:3]
        cheap = np.argsort(rules.running_costs, kind="stable")[:4]
        fillers = [filler for filler in (rules.choices.subsets[each] for each in cheap) if self.write.can_pause(filler)]
        if not fillers:
            return best[0]
        best = self._ranked(
            replace(each, filler=filler, reads=reads, pause=pause)
            for each in best[:2]
            for filler in fillers
            for reads in ((1, 2, 4) if rules.has_memory else (1,))
            for pause in {each.pause, *([2 * each.pause + 4] if filler else [])}
        )[:3]
        best = self._ranked([*best, *self._mixtures(pauses[2:7:2])])[:3]
        stretched = (replace(each, pause=round(each.pause * factor)) for each in best for factor in (1, 0.6, 0.8, 1.3))
        return self._ranked(stretched)[0]

    def _mixtures(self, pauses: tuple[int, ...]) -> list[TimerPlan]:
        """A visit to a dear subset now and then, with a rota of cheap ones in between."""
        cheap = [subset for subset in self._shortlist if self.write.fits_between(subset)]
        own = tuple(subset for subset in self.best_rota.visits if subset in cheap)
        return [
            TimerPlan((subset,), pause, between=between)
            for between in dict.fromkeys([own, *(tuple(cheap[:count]) for count in (1, 2, 3))])
            for subset in self._shortlist[:4]
            for pause in (0, *pauses)
            if between and subset not in between
        ]
