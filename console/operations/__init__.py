"""For whoever runs the server: preparing the database, health, logs, metrics and `handrail doctor`."""
