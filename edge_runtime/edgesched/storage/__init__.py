"""Files: the sealed envelope, packing, TOML tables, and writing without loss."""
