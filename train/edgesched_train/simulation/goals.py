"""Scores of beliefs for training and tuning: a built-in objective, or a user's own function."""

from collections.abc import Callable

import numpy as np

from edgesched.arrays import Floats
from edgesched.errors import InputError
from edgesched.filters import Beliefs, Filter
from edgesched.model.objectives import Objective

PosteriorFunction = Callable[[Floats], Floats]
"""A user's objective: posteriors of shape [batch, values of variable 1, values of variable 2, ...] to
[batch] scores, where higher is better."""

Goal = Objective | PosteriorFunction
Score = Callable[[Beliefs], Floats]
"""Weights that sum to p give p times their score."""


def make_score(goal: Goal, belief_filter: Filter) -> Score:
    if isinstance(goal, Objective):
        return belief_filter.scorer(goal)
    shape = [len(variable.values) for variable in belief_filter.model.variables]

    def score(beliefs: Beliefs) -> Floats:
        joint = belief_filter.joint(beliefs).astype(float)
        totals = joint.sum(axis=1)
        possible = totals > 0
        posteriors = (joint[possible] / totals[possible, None]).reshape(-1, *shape)
        scores = np.asarray(goal(posteriors), float)
        if scores.shape != posteriors.shape[:1] or not np.isfinite(scores).all():
            raise InputError(
                f"The objective function was given posteriors of shape {posteriors.shape}, and must return "
                f"{len(posteriors)} finite numbers, one for each; it returned shape {scores.shape}"
                + ("." if np.isfinite(scores).all() else ", with NaN or infinity.")
            )
        totals[possible] *= scores
        weighted: Floats = totals
        return weighted

    return score
