"""The agent. Start at `take_turn` in loop.py, which shows the order of a turn."""
