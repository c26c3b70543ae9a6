"""The default trainer's two networks, and one gradient step of both."""

from itertools import combinations

import numpy as np
import torch

from edgesched.arrays import Floats
from edgesched.policies.rules import Rules
from edgesched_train.learners.networks import Adam, Perceptron
from edgesched_train.learners.sizing import ExpectedSettings


class NetworkPair:
    """`value` is of a posterior. `continuation` is what each subset is worth beyond its one-step term."""

    def __init__(
        self, rules: Rules, settings: ExpectedSettings, features: Floats, value_inputs: Floats, scale: float
    ) -> None:
        """The inputs are samples that show their sizes, and `scale` is the rewards' size."""
        self.scale, self._centring = scale, settings.centring
        value_scale, mixing = np.array(scale * settings.value_scale), _output_mixing(rules)
        self.value = Perceptron([value_inputs.shape[1], *settings.hidden, 1], value_inputs, value_scale)
        mixing[0] *= value_scale
        mixing[1:] *= scale * settings.q_scale
        self.continuation = Perceptron([features.shape[1], *settings.hidden, len(mixing)], features, mixing)
        self.value.start_at_zero()
        self.continuation.start_at_zero()
        self._optimiser = Adam(self.value, self.continuation)

    def learn(self, value_batch: list[torch.Tensor], q_batch: list[torch.Tensor], rate: float) -> None:
        inputs, targets = value_batch
        value_loss = torch.nn.functional.mse_loss(self.value.forward(inputs)[:, 0], targets)
        features, tried, targets, weights = q_batch
        errors = self.continuation.forward(features).gather(1, tried) - targets
        # An error that all subsets share cannot change the choice, so it counts for little.
        shared = (errors * weights).sum(dim=1, keepdim=True) / weights.sum(dim=1, keepdim=True)
        q_loss = ((errors - self._centring * shared).square() * weights).mean()
        self._optimiser.descend((value_loss + 100 * q_loss) / self.scale**2, rate)


def _output_mixing(rules: Rules) -> Floats:
    """[term, subset]: Q is a shared term, plus one for each sensor and for each pair of sensors on.

    So what is learned about one subset carries over to the many that overlap it.
    """
    terms: dict[tuple[int, ...], int] = {}
    places = [
        (terms.setdefault(part, len(terms)), index)
        for index, subset in enumerate(rules.choices.subsets)
        for size in (0, 1, 2)
        for part in combinations(subset, size)
    ]
    mixing = np.zeros((len(terms), len(rules.members)))
    mixing[tuple(np.transpose(places))] = 1
    return mixing
