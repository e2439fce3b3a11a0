"""Plays one agent through Handrail and its peers, and compares their cost. See docs/figures.md."""
