"""Two shops' written policies as business rules, and what they catch in recorded runs."""
