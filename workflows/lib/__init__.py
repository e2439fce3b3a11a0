"""Helpers that know nothing of runs: JSON values, text, documents, formulas and the outbound client."""
