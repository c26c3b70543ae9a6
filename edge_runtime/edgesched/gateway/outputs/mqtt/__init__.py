"""What goes to MQTT and what comes from it. docs/guides/fleet.md lists the topics."""
