"""The model of a machine that is normal until one of its sensors shows a change."""

import numpy as np

from edgesched.arrays import Floats
from edgesched.model import Model, Variable
from edgesched.model.alarms import Alarm
from edgesched.model.sensors import Sensor
from edgesched_models.fitting.counting import normalised
from edgesched_models.fitting.unlabelled.healthy.margins import Margin
from edgesched_models.fitting.unlabelled.healthy.modes import Modes

CONDITION, SHOWN_BY = "condition", "shown_by"
RAISE_AT, CLEAR_AT = 0.9, 0.45
_RECOVERY = 0.002  # a step
_RESIZING, _SPREADING = 0.001, 0.0005  # a step: the change takes the other size, or shows on another sensor
_LARGE_SHARE = 0.5
_LEAST_STEADINESS = 0.02


def is_change_model(model: Model) -> bool:
    return tuple(model.variable_index) == (CONDITION, SHOWN_BY)


def change_model(margins: list[Margin], modes: Modes, chance: float) -> Model:
    """`chance` is that of a false alarm in one step.

    Whatever the policy reads, the odds of a change grow by `onset` a step on average while there is none. So they
    take at least odds / onset steps to reach the odds that raise the alarm (the Shiryaev-Roberts bound).
    """
    onset = chance * RAISE_AT / (1 - RAISE_AT)
    moves = np.kron([[1 - onset, onset], [_RECOVERY, 1 - _RECOVERY]], modes.table)
    count = len(modes.shares)
    condition = Variable(
        CONDITION, ("normal", "changed"), np.kron([1 - onset, onset], modes.shares), (0,), moves, count
    )
    signs = ("none", *(sign for each in margins for sign in each.signs))
    table = np.repeat(_sign_moves(margins), count, axis=0).reshape(-1, 2 * len(signs))
    shown_by = Variable(SHOWN_BY, signs, np.eye(2 * len(signs))[0], (0, 1), table, 2)

    changed, mode, sign, large = np.indices((2, count, len(signs), 2)).reshape(4, -1)
    sensors = []
    for margin in margins:
        own = sign - signs.index(margin.signs[0])
        shows = (own >= 0) & (own < len(margin.signs)) & (changed == 1)
        sensors.append(Sensor(margin.name, (0, 1), margin.response(mode, np.where(shows, own, -1), large * shows)))
    alarm = Alarm("changed", 0, 1, RAISE_AT, CLEAR_AT)
    return Model("healthy", (condition, shown_by), tuple(sensors), alarms=(alarm,))


def _sign_moves(margins: list[Margin]) -> Floats:
    """[condition, from, to] over the states of `shown_by`."""
    # A wandering sensor can seldom prove a change, so less is staked on it, and a policy reads it less.
    stakes = [max(each.steadiness, _LEAST_STEADINESS) / len(each.signs) for each in margins for _ in each.signs]
    fresh = normalised(np.kron([0, *stakes], [1 - _LARGE_SHARE, _LARGE_SHARE]))
    stay = np.eye(len(fresh))
    changed = (1 - _RESIZING - _SPREADING) * stay + _RESIZING * stay[np.arange(len(fresh)) ^ 1] + _SPREADING * fresh
    changed[:2] = fresh
    return np.array([np.broadcast_to(stay[0], stay.shape), changed])
