"""What is watched in every step: the health of each sensor, and the alarms."""
