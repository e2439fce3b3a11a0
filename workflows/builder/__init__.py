"""Building a workflow: drafts, checks, versions, tests and templates."""
