"""Learning without labels: from healthy running, by finding states, or by updating a model from its own logs."""
