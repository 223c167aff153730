"""Checking, describing, aligning and plotting samples and results."""
