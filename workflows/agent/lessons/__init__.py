"""Operators' guidance that a builder has accepted, given to the agent in like situations."""
