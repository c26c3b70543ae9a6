"""Reading recorded logs, and fitting a model file to them. This needs pandas, from the `[train]` extra."""

from edgesched_models.fitting.csv_files import read_csv_log
from edgesched_models.fitting.recording import Column, Recording

__all__ = ["Column", "Recording", "read_csv_log"]
