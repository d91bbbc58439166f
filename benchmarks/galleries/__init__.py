"""How galleries search, grow, and bear dirt and faults."""
