"""The connection to a broker, and sensors that speak MQTT: asked by a publish, passive, or asleep."""
