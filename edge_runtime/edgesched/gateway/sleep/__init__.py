"""Battery nodes that sleep: when each is next wanted, within the budget, and telling it so."""
