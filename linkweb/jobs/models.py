from django.db import models
from django.utils import timezone


class Job(models.Model):
    class Kind(models.TextChoices):
        READ = "read"
        PLAN = "plan"
        FIT = "fit"
        REFIT = "refit"
        BATCH = "batch"
        EXPERIMENT = "experiment"
        ANALYSIS = "analysis"

    class State(models.TextChoices):
        HELD = "held"
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    kind = models.CharField(max_length=16, choices=Kind)
    subject = models.UUIDField(db_index=True, help_text="The row that it works on.")
    state = models.CharField(max_length=16, choices=State, default=State.QUEUED, db_index=True)
    attempt = models.PositiveIntegerField(default=1)
    stage = models.CharField(max_length=100, default="Waiting for a worker")
    progress = models.FloatField(default=0)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    heard_at = models.DateTimeField(default=timezone.now, help_text="The last nudge or heartbeat.")

    def __str__(self) -> str:
        return f"{self.kind} job {self.pk}"

    @property
    def queue(self) -> str:
        """Short jobs that somebody waits for are kept apart from long ones."""
        return {"read": "read", "plan": "read", "refit": "refit"}.get(self.kind, "fit")

    @property
    def is_active(self) -> bool:
        return self.state in (self.State.QUEUED, self.State.RUNNING)
