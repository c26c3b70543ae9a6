"""Batched episodes, trainers, evaluation, replay and reports."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edgesched_train.evaluation.evaluating import evaluate
    from edgesched_train.settings import Settings
    from edgesched_train.training import train
else:
    _MODULES = {"Settings": "settings", "evaluate": "evaluation.evaluating", "train": "training"}

    def __getattr__(name):
        """Import on first use, so that `run_report` can export CSV without the [train] extra."""
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


__all__ = ["Settings", "evaluate", "train"]
