"""Credentials that are entered once, picked by name, and sent only to their own host."""
