"""How quickly a door and its server answer."""
