"""What goes to MQTT and what comes from it. docs/fleet.md lists the topics."""
