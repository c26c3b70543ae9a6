"""Batched episodes, trainers, evaluation, replay and reports."""

from edgesched_train.evaluating import evaluate
from edgesched_train.settings import Settings
from edgesched_train.training import train

__all__ = ["Settings", "evaluate", "train"]
