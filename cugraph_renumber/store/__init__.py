"""The stored form: a directory of Parquet files and a manifest. docs/format.md defines it."""
