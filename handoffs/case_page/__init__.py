"""A case's page: its views, live updates, notes, presence and look-ups."""
