"""From labelled rows to a model."""

from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Bools
from edgesched.model import Control, Model
from edgesched_models.fitting.dataset import Dataset
from edgesched_models.fitting.labelled.channels import Channel, fit_channels
from edgesched_models.fitting.labelled.likelihoods import estimate_sensor
from edgesched_models.fitting.labelled.moves import choose_parents
from edgesched_models.fitting.labelled.regimes import Regimes, find_regimes
from edgesched_models.fitting.labelled.spells import Spells
from edgesched_models.fitting.labelled.transitions import estimate_variable


@dataclass(frozen=True, eq=False)
class Structure:
    """All of a model but its tables."""

    data: Dataset
    channels: list[Channel]
    regimes: list[Regimes]  # for each variable
    parents: list[tuple[int, ...]]

    def model(self, rows: Bools | None = None) -> Model:
        """With tables that are counted from these labelled rows, or from all."""
        data = self.data
        counted = np.ones(len(data.labelled)) if rows is None else rows.astype(float)
        fitted = [estimate_variable(data, at, self.regimes, each, counted) for at, each in enumerate(self.parents)]
        chances = data.control_uses / max(data.control_uses.sum(), 1)
        return Model(
            name="fitted",
            variables=tuple(variable for variable, _ in fitted),
            sensors=tuple(estimate_sensor(channel, self.regimes, counted) for channel in self.channels),
            controls=tuple(
                Control(name, float(chances[at]), {index: tables[at] for index, (_, tables) in enumerate(fitted)})
                for at, name in enumerate(data.control_names)
            ),
            step_seconds=data.step_seconds,
            control_column=data.control_column,
        )


def find_structure(data: Dataset) -> Structure:
    spells = Spells(np.any([data.run_starts(variable) for variable in range(len(data.sizes))], axis=0))
    channels = fit_channels(data, spells)
    regimes = find_regimes(data, channels, spells)
    states = [len(each.value) for each in regimes]
    return Structure(data, channels, regimes, [choose_parents(data, at, states) for at in range(len(states))])
