"""Policies that a bundle can hold."""

from edgesched.policies.base import Policy, PolicySpec, Pricing, Situation
from edgesched.policies.greedy import Greedy
from edgesched.policies.network import Network
from edgesched.policies.periodic import Periodic

__all__ = ["Greedy", "Network", "Periodic", "Policy", "PolicySpec", "Pricing", "Situation"]
