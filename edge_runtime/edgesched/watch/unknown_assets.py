"""Saying so when a model that has levels for each asset meets one that it does not know."""

import warnings
from collections.abc import Iterable

from edgesched.model import Model

_MOST_NAMED = 5


class NoLevelsWarning(UserWarning):
    """An asset's name is not one that the model was fitted to, so only large changes will show there."""


def levels_notes(model: Model, assets: Iterable[str]) -> list[str]:
    """One note, or none if every asset has its levels. An asset with no name has an empty one."""
    if not (unknown := model.without_levels(assets)):
        return []
    known = next((name for each in model.sensors if each.levels for name in each.levels.assets), "")
    if unknown == [""]:
        return [
            "The model has levels for each asset, and none is named here, so only large changes will show. "
            f"Name the asset as the fitted logs did, such as {known!r}."
        ]
    more = f" and {len(unknown) - _MOST_NAMED:,} more" if unknown[_MOST_NAMED:] else ""
    return [
        f"The model has no levels for {', '.join(unknown[:_MOST_NAMED])}{more}, so only large changes will show there. "
        f"Its assets have names such as {known!r}. Use those, or add new assets with `edgesched fit --update`."
    ]


def warn_of_unknown(model: Model, assets: Iterable[str]) -> None:
    for note in levels_notes(model, assets):
        warnings.warn(note, NoLevelsWarning, stacklevel=3)
