"""All triggers together: the policy that sets them, and the watcher that asks them. Nothing here needs Django."""
