"""Links between the gateway's loop and its sensors."""
