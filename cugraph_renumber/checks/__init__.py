"""Checks of a numbering, and of a sample."""
