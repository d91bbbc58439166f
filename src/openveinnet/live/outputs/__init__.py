"""Where a door's presentations go: commands, an MQTT broker, an access panel. Each is a `door.Output`."""
