"""Finding a table's time columns, and reading them as seconds."""
