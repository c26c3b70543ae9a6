"""A model that falls into independent parts: its belief is the product of theirs, and each is filtered apart."""

from edgesched.filters.discrete.product.filter import ProductFilter
from edgesched.filters.discrete.product.spec import Product

__all__ = ["Product", "ProductFilter"]
