"""A simulated sensor node, in the same process or on a pty."""
