"""A door's own copy of the people who may use it: the server's side, the door's, and what passes between."""
