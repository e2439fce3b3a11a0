"""What several skills use. A part that only one skill needs is in that skill's module."""
