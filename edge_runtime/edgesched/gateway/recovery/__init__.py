"""Carrying on after a restart or a reload."""
