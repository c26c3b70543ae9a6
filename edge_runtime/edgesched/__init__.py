"""The gateway's half of edgesched: a Bayesian filter and a policy that picks sensors."""

from edgesched.bundle import Bundle
from edgesched.errors import BundleError, EdgeschedError, InputError, LinkError, ModelError
from edgesched.filters.sequence import filter_sequence
from edgesched.posterior import Posterior
from edgesched.scheduler import Scheduler

__all__ = [
    "Bundle",
    "BundleError",
    "EdgeschedError",
    "InputError",
    "LinkError",
    "ModelError",
    "Posterior",
    "Scheduler",
    "filter_sequence",
]
