"""The base layer: errors, limits, options, the schema and array helpers."""

__version__ = "0.2.0"
