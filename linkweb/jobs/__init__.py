"""Background work. The Job row is the truth; a Celery message is only a nudge."""
