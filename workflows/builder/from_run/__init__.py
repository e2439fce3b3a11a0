"""Saving a successful run as a new workflow."""
