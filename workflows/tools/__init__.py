"""The kinds of tool that agents and blocks call, and their importers."""
