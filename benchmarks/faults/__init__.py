"""Breaks a real Handrail on purpose, and checks that its promises held. See docs/figures.md."""
