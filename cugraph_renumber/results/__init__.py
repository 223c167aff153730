"""What a call returns: the result, and views of its batches."""
