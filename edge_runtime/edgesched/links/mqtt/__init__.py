"""Sensors that speak MQTT: asked by a publish, passive, or asleep."""
