"""Policies that a bundle can hold."""

from edgesched.policies.base import Policy, PolicySpec, Pricing, Situation
from edgesched.policies.greedy import Greedy
from edgesched.policies.network import Network
from edgesched.policies.timer import Timer

__all__ = ["Greedy", "Network", "Policy", "PolicySpec", "Pricing", "Situation", "Timer"]
