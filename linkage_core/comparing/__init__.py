"""Pairs of records in, patterns of agreement levels out."""
