"""Enforcing business rules in a run: their look-ups, the index of counted calls, and the locks."""
