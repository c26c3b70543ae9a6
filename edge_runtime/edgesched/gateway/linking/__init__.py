"""The links of a run: making them, steering round those that are down, and replacing them at a reload."""
