"""Model files to models and operators. Fitting and importing are in subpackages, as they need `[train]`."""

from edgesched_models.choices import make_choices, restrict_sensors
from edgesched_models.compiler import compile_model
from edgesched_models.model_file import ModelFile, load_model, parse_model, read_model_file

__all__ = [
    "ModelFile",
    "compile_model",
    "load_model",
    "make_choices",
    "parse_model",
    "read_model_file",
    "restrict_sensors",
]
