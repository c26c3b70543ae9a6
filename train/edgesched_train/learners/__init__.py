"""The two algorithms that train a Q-network. Only this package uses torch."""
