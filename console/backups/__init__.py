"""`handrail backup` and `handrail restore`."""
