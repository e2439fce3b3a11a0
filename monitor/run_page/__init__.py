"""The run list and a run's live page: its timeline, meters and panels."""
