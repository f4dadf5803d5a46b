from django.db import models
from django.utils import timezone


class Job(models.Model):
    class Kind(models.TextChoices):
        READ = "read"
        FIT = "fit"
        REFIT = "refit"

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    kind = models.CharField(max_length=16, choices=Kind)
    subject = models.UUIDField(db_index=True, help_text="The dataset or project to work on.")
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
    def is_active(self) -> bool:
        return self.state in (self.State.QUEUED, self.State.RUNNING)
