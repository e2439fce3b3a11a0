"""Spreadsheet-like formulas. They are parsed, then worked out with exact fractions; nothing is run as code."""
