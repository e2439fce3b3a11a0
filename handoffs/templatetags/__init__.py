"""Template tags for the pages of cases."""
