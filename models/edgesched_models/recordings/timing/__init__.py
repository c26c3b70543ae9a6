"""Putting histories on one regular step."""
