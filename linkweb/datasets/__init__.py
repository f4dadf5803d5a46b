"""Uploaded files and their records."""
