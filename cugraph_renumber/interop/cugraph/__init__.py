"""cuGraph's sampling output: its frames, dicts and files, read and written."""
