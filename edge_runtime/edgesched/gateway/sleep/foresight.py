"""What a node's next reading would be worth after each length of sleep, found on a copy of its asset's belief."""

from collections.abc import Mapping, Sequence

import numpy as np

from edgesched.arrays import Bools, Floats, Ints, Value
from edgesched.filters import Beliefs
from edgesched.gateway.sleep.pricing import LAGS
from edgesched.model import UNKNOWN
from edgesched.policies.patrol import NEVER
from edgesched.step.assets import Assets
from edgesched.watch.alarms import Alarms

_CLOCK_ERROR = 0.1  # a node may oversleep by this share, and an alarm's `within` is still kept


class Foresight:
    """For like nodes: the same sensors, on assets of one batch."""

    def __init__(self, assets: Assets, sensors: tuple[int, ...]) -> None:
        self._assets, self._sensors = assets, sensors
        self._outlook = assets.filter.outlook(assets.blueprint.objective, [sensors], None)

    @property
    def longest(self) -> int:
        """The steps within which the alarms that these sensors show best want a check."""
        patrol, model = self._assets.rules.patrol, self._assets.model
        if patrol is None:
            return NEVER
        is_ours = np.isin(model.sight.argmax(axis=1), self._sensors) & patrol.is_guarded
        is_stated = np.array([alarm.within is not None for alarm in model.alarms])
        waits = np.where(is_stated, patrol.every * (1 - _CLOCK_ERROR), patrol.every)
        return max(int(waits[is_ours].min(initial=NEVER)), 1)

    def hear(
        self, rows: Ints, readings: Sequence[Mapping[str, Value]], *, is_predicted: bool
    ) -> tuple[Beliefs, Bools, Bools]:
        """The beliefs as these readings will leave them, which rows want another at once, and which told nothing."""
        assets, belief_filter, patrol = self._assets, self._assets.filter, self._assets.rules.patrol
        beliefs = assets.tracker.beliefs[rows]
        beliefs = beliefs if is_predicted else belief_filter.predict(beliefs, UNKNOWN)
        alarms, before = Alarms(assets.model, len(rows)), belief_filter.alarm_log_odds(beliefs) if patrol else None
        is_urgent, is_useless = np.zeros(len(rows), bool), np.ones(len(rows), bool)
        for index in self._sensors:
            sensor = assets.model.sensors[index]
            places, codes = [], []
            for place, row in enumerate(rows.tolist()):
                code = sensor.response.encode(readings[place].get(sensor.name))
                health = assets.ward.records[row][index]
                if code is None or not sensor.valid[0] <= code <= sensor.valid[1] or not sensor.response.can_give(code):
                    continue
                if health.fault == "stuck" and code == health.value:
                    continue
                is_useless[place] = False
                code = sensor.to_common(assets.names[row], code)
                if (
                    sensor.usual[0] <= code <= sensor.usual[1]
                    and belief_filter.stand_in(beliefs, place, index, code) is None
                ):
                    places.append(place)
                    codes.append(code)
                else:  # an outlier is believed only if it repeats
                    is_urgent[place] |= not health.outlying
            if places:
                heard = np.array(places)
                beliefs[heard], _ = belief_filter.update(beliefs[heard], index, np.array(codes), True)
                if patrol:
                    alarms.hear(patrol, index, heard)
        if before is not None and assets.rules.choices.guards:
            alarms.raised = assets.tracker.alarms.raised[rows]
            alarms.settle(before, belief_filter.alarm_log_odds(beliefs))
            is_urgent |= alarms.suspect.any(axis=1)
        return beliefs, is_urgent, is_useless

    def gains(self, beliefs: Beliefs, longest: int) -> Floats:
        """[row, lag]: the best one-step gain up to each lag, with nothing read meanwhile; infinite from `longest`."""
        gains, age = np.full((len(beliefs), len(LAGS)), np.inf), 0
        for column, lag in enumerate(LAGS[min(longest, LAGS[-1]) > LAGS].tolist()):
            beliefs, age = self._assets.filter.skip(beliefs, lag - age), lag
            own = self._outlook(beliefs)[1]
            assert own is not None
            gains[:, column] = own[:, 0] if self._outlook.is_joint else own[:, self._sensors].sum(axis=1)
        return np.maximum.accumulate(gains, axis=1)
