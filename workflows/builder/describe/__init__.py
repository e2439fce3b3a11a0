"""Describe it: a sentence becomes a draft."""
