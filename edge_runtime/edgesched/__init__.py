"""The gateway's half of edgesched: a Bayesian filter and a policy that picks sensors."""

from edgesched.bundle import Bundle
from edgesched.errors import BundleError, EdgeschedError, InputError, InternalError, LinkError, ModelError
from edgesched.filters.sequence import filter_sequence
from edgesched.posterior import Posterior
from edgesched.scheduler import Scheduler
from edgesched.site import Site

__all__ = [
    "Bundle",
    "BundleError",
    "EdgeschedError",
    "InputError",
    "InternalError",
    "LinkError",
    "ModelError",
    "Posterior",
    "Scheduler",
    "Site",
    "filter_sequence",
]
