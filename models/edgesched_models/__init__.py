"""Model files to models and operators. Fitting and importing are in subpackages, as they need `[train]`."""

from edgesched_models.compiler import compile_model
from edgesched_models.model_file import ModelFile, load_model, parse_model, read_model_file
from edgesched_models.terms import make_terms, restrict_sensors

__all__ = [
    "ModelFile",
    "compile_model",
    "load_model",
    "make_terms",
    "parse_model",
    "read_model_file",
    "restrict_sensors",
]
