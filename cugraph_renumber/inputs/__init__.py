"""From what users hold to validated integer arrays."""
