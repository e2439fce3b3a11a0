"""The built-in tables, which builders edit and agents look up and update."""
