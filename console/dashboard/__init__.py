"""What supervision does for a team: totals that are kept as requests end, and the pages that show them."""
