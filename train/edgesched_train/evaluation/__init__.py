"""`eval`: policies side by side on the same episodes, with intervals."""
