"""Reading recorded logs, and fitting a model file to them. This needs pandas, from the `[train]` extra."""

from edgesched_models.fitting.csv_files import read_csv_log
from edgesched_models.fitting.pipeline import Fit, fit
from edgesched_models.fitting.recording import Column, Recording
from edgesched_models.fitting.sources import read_logs

__all__ = ["Column", "Fit", "Recording", "fit", "read_csv_log", "read_logs"]
