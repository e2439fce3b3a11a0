"""The figures and IDs in a text or in nested data, to tell whether one thing backs another."""
