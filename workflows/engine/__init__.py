"""The journal of a run, its events, its lease, and the making of its calls."""
