"""Starts, advances, decides and recovers runs. It is the one place that calls blocks."""
