"""What goes to MQTT and what comes from it. docs/reference/monitoring.md lists the topics."""
