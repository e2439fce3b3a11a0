"""The form in which an operator edits a tool call's arguments, built from the tool's schema."""
