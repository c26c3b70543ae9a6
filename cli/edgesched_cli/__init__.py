"""The `edgesched` command."""
