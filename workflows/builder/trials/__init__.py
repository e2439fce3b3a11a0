"""Trying a draft before it is published: test runs, and saved test cases."""
