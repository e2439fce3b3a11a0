"""Django's two database backends, each changed in how threads share it."""
