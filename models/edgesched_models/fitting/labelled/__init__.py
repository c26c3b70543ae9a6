"""Fitting a model to logs whose true states are known."""
