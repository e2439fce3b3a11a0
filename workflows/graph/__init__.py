"""The workflow file, and what blocks declare about themselves. Nothing here needs Django."""
