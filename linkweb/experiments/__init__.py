"""Comparisons of methods and settings on a project's files."""
