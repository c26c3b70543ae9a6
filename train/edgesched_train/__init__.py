"""Batched episodes, trainers, evaluation, replay and reports."""
