"""Removing what is stored about requests: by age, or for one requester."""
