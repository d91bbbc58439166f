"""Sealed records in SQLite or PostgreSQL, and the key that opens them."""
