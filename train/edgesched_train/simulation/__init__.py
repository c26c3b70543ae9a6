"""Simulated episodes, and their scores."""
