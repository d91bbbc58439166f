"""How long an evaluation takes, and whether its intervals hold."""
