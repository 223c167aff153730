"""The base layer: errors, limits, options, the schema and array helpers."""
