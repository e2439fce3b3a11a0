"""Comparing and restoring the versions of a workflow."""
