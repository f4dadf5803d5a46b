from uuid import uuid4

from django.db import models

from linkweb.accounts.models import User
from linkweb.projects.models import Project
from linkweb.verdicts.models import Purpose, Verdict


class Pair(models.Model):
    id_a = models.TextField()
    id_b = models.TextField()
    row_a = models.PositiveBigIntegerField()
    row_b = models.PositiveBigIntegerField()
    purpose = models.CharField(max_length=16, choices=Purpose, default=Purpose.REVIEW)

    class Meta:
        abstract = True


class QueuedPair(Pair):
    """The head of the queue, replaced after every refit."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="queue")
    rank = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"pair {self.rank} in the queue"


class Task(Pair):
    """A pair handed to one clerk. Until the lease expires, nobody else is given that pair."""

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="tasks")
    clerk = models.ForeignKey(User, models.PROTECT, related_name="tasks")
    leased_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
    verdict = models.OneToOneField(Verdict, models.PROTECT, null=True, related_name="task")

    class Meta:
        indexes = [
            models.Index(
                fields=["project", "expires_at"],
                condition=models.Q(verdict=None),
                name="open_tasks",
            )
        ]

    def __str__(self) -> str:
        return f"task {self.pk}"
