"""The monitor's template tags."""
