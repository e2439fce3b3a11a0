"""The backup file, taking one, and restoring one."""
