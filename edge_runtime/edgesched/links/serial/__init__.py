"""Nodes that speak the serial protocol, which docs/reference/protocol.md specifies."""
