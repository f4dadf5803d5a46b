from django.db import models

from linkweb.accounts.models import User
from linkweb.projects.models import Project


class Purpose(models.TextChoices):
    """Why a pair is asked about. A clerk is never told."""

    REVIEW = "review"
    AUDIT = "audit"


class Verdict(models.Model):
    """It names its records by their ids in the project's datasets, and is never changed."""

    class Answer(models.TextChoices):
        MATCH = "match"
        NON_MATCH = "non_match"
        UNSURE = "unsure"

    project = models.ForeignKey(Project, models.PROTECT, related_name="verdicts")
    id_a = models.TextField()
    id_b = models.TextField()
    answer = models.CharField(max_length=16, choices=Answer)
    purpose = models.CharField(max_length=16, choices=Purpose, default=Purpose.REVIEW)
    by = models.ForeignKey(User, models.PROTECT, related_name="verdicts")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["project", "id_a", "id_b"])]

    def __str__(self) -> str:
        return f"verdict {self.pk}"
