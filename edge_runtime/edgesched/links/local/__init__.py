"""Sensors on the gateway itself, with no firmware: files, commands and Python functions."""
