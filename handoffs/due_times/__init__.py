"""When a case is due, and what happens when it is late."""
