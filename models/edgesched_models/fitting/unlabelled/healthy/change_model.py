"""The model of a machine that is normal until one of its sensors shows a change."""

import numpy as np

from edgesched.arrays import Floats
from edgesched.model import Model, Variable
from edgesched.model.alarms import Alarm
from edgesched.model.gaussian import Gaussian
from edgesched.model.sensors import Sensor
from edgesched_models.fitting.counting import normalised
from edgesched_models.fitting.unlabelled.healthy.margins import Margin
from edgesched_models.fitting.unlabelled.healthy.modes import Modes

CONDITION, SHOWN_BY = "condition", "shown_by"
RAISE_AT, CLEAR_AT = 0.9, 0.45
_RECOVERY = 0.002  # a step
_RESIZING, _MOST_SPREADING = 0.001, 0.0005  # a step: the change takes the other size, or shows on another sensor
_LARGE, _UNSEEN = 1, 2  # sizes of change, after a small one
_HIDING = 0.5  # the chance that a change does not show in the next mode
_LEAST_STEADINESS = 0.02


def is_change_model(model: Model) -> bool:
    return tuple(model.variable_index) == (CONDITION, SHOWN_BY)


def normal_means(model: Model) -> Floats:
    """[sensor, mode]; NaN for a sensor that gives one of a list."""
    condition, shown_by = model.variables
    rows = np.flatnonzero(condition.initial[: condition.regimes]) * shown_by.size
    responses = (each.response for each in model.sensors)
    return np.array(
        [each.mean[rows] if isinstance(each, Gaussian) else np.full(len(rows), np.nan) for each in responses]
    )


def change_model(margins: list[Margin], modes: Modes, chance: float) -> Model:
    """`chance` is that of a false alarm in one step.

    Whatever the policy reads, the odds of a change grow by `onset` a step on average while there is none. So they
    take at least odds / onset steps to reach the odds that raise the alarm (the Shiryaev-Roberts bound).
    """
    onset = chance * RAISE_AT / (1 - RAISE_AT)
    condition = _condition(modes, onset)
    signs = ("none", *(sign for each in margins for sign in each.signs))
    table = np.repeat(_sign_moves(margins, onset), condition.regimes, axis=0).reshape(-1, len(signs))
    shown_by = Variable(SHOWN_BY, signs, np.eye(len(signs))[0], (0, 1), table)

    count = len(modes.shares)
    changed, mode, size, sign = np.indices((2, count, condition.regimes // count, len(signs))).reshape(4, -1)
    sensors = []
    for margin in margins:
        own = sign - signs.index(margin.signs[0])
        shows = (own >= 0) & (own < len(margin.signs)) & (changed == 1) & (size != _UNSEEN)
        response = margin.response(mode, np.where(shows, own, -1), shows & (size == _LARGE))
        sensors.append(Sensor(margin.name, (0, 1), response))
    alarm = Alarm("changed", 0, 1, RAISE_AT, CLEAR_AT)
    return Model("healthy", (condition, shown_by), tuple(sensors), alarms=(alarm,))


def _condition(modes: Modes, onset: float) -> Variable:
    """A regime is a mode and a size of change.

    A worn pump reads as any other while it is stopped. So a change may pass out of sight as the mode switches, and
    its alarm then holds until the mode switches again.
    """
    count = len(modes.shares)
    sizes = 3 if count > 1 else 2
    first, fresh = np.eye(sizes)[0], np.array([0.5, 0.5, 0])[:sizes]
    stay = np.array([[1 - _RESIZING, _RESIZING, 0], [_RESIZING, 1 - _RESIZING, 0], [0, 0, 1]])[:sizes, :sizes]
    still = _HIDING * max(count - 2, 0) / max(count - 1, 1)
    switch = np.array([[1 - _HIDING, 0, _HIDING], [0, 1 - _HIDING, _HIDING], [(1 - still) / 2] * 2 + [still]])
    staying = np.diag(modes.table.diagonal())
    lasts = np.kron(staying, stay) + np.kron(modes.table - staying, switch[:sizes, :sizes])
    normal, begins = (np.kron(modes.table, np.tile(each, (sizes, 1))) for each in (first, fresh))
    moves = np.block([[(1 - onset) * normal, onset * begins], [_RECOVERY * normal, (1 - _RECOVERY) * lasts]])
    initial = np.append((1 - onset) * np.kron(modes.shares, first), onset * np.kron(modes.shares, fresh))
    return Variable(CONDITION, ("normal", "changed"), initial, (0,), moves, count * sizes)


def _sign_moves(margins: list[Margin], onset: float) -> Floats:
    """[condition, from, to] over the values of `shown_by`.

    A change passes to another sensor no oftener than one begins, or that sensor's wander would keep the alarm raised.
    """
    # A wandering sensor can seldom prove a change, so less is staked on it, and a policy reads it less.
    stakes = [max(each.steadiness, _LEAST_STEADINESS) / len(each.signs) for each in margins for _ in each.signs]
    fresh = normalised(np.array([0, *stakes]))
    stay, spreading = np.eye(len(fresh)), min(onset, _MOST_SPREADING)
    changed = (1 - spreading) * stay + spreading * fresh
    changed[0] = fresh
    return np.array([np.broadcast_to(stay[0], stay.shape), changed])
