"""Off-the-shelf Modbus RTU devices. `links/modbus_map.py` reads the map that says where they are."""
