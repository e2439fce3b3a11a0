"""Limits on collections and their searches. Lengths are in characters."""

MAX_NAME_LENGTH = 120
MAX_PASSAGE_LENGTH = 1000
MAX_QUESTION_LENGTH = 2000
MAX_DOCUMENTS = 500
MAX_PASSAGES = 20_000
MAX_HITS = 20
DEFAULT_HITS = 4
