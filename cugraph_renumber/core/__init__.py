"""The base layer: errors, limits, options, the schema and array helpers."""

__version__ = "0.1.0"
