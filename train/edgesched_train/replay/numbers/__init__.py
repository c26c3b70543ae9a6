"""Judging a bundle of numbers against their full logs, in the user's units."""
