"""Requests to language models: their servers, messages, failures and prices. See docs/models.md."""
