"""What follows a run: the log, notes on screen, MQTT, metrics and systemd."""
