"""Finding out early that a network will gain nothing over the greedy policy."""

from dataclasses import dataclass

from edgesched.arrays import Bools, Floats
from edgesched_train.evaluation.intervals import RunningMeans
from edgesched_train.learners.networks import Trained
from edgesched_train.learners.polish import can_be_tried, try_variants
from edgesched_train.simulation.trials import Trials

_NEGLIGIBLE = 0.005  # of the lead over a random choice
_KEPT_PROMISE = 0.5
_WEIGHTS = (0.0, 0.5, 2.0)  # on the continuation, which is still noisy, and faint at beliefs that it seldom meets


@dataclass
class Promise:
    """What the learned values say that the best choice gains in a step, summed over the steps so far."""

    over_greedy: float = 0.0
    over_random: float = 0.0
    steps: int = 0

    def add(self, regrets: Floats, is_greedy: Bools, usable: Bools) -> None:
        """Each is [batch, tried]."""
        if is_greedy.any():
            self.over_greedy += float(regrets[is_greedy].mean())
            self.over_random += float(regrets[usable].mean())
            self.steps += 1


def is_futile(trained: Trained, promise: Promise, trials: Trials) -> bool:
    """Either the values promise next to nothing, or a simulation shows that their promise is only noise.

    A small gain is too faint for a short simulation to show, so the lack of a clear lead is not enough.
    """
    if trials.rules.has_state or trials.choices.price:  # what pays only after a warm-up, or by saving, is learned late
        return False
    if not (promise.steps and can_be_tried(trained, trials)):
        return False
    if promise.over_greedy <= _NEGLIGIBLE * promise.over_random:
        return True
    scores, leads = try_variants(trained, trials, [(each, trained.inputs.pricing) for each in _WEIGHTS]), RunningMeans()
    leads.add(scores[1:] - scores[0])
    best = max(leads.estimates(), key=lambda lead: lead.mean)
    return best.mean <= best.ci95 and best.mean + best.ci95 < _KEPT_PROMISE * promise.over_greedy / promise.steps
