"""Scores and verdicts in; links, non-links and uncertain pairs out."""
