"""Backups of an installation, and projects that move between installations."""
