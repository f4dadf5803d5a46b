from uuid import uuid4

from django.db import models

from linkweb.datasets.models import Dataset
from linkweb.projects.models import LONGEST_LABEL, Project


class Setup(models.Model):
    """A spec in the making. Its jobs are its own, so that they never hold up a refit."""

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    draft = models.JSONField(default=dict, help_text="What the supervisor set; the rest is chosen.")
    preview = models.JSONField(null=True, help_text="What the draft would do.")

    def __str__(self) -> str:
        return f"set-up of {self.project}"


class NewSource(models.Model):
    """A dataset that becomes the project's next source when its full refit succeeds."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="+")
    label = models.CharField(max_length=LONGEST_LABEL, blank=True)

    def __str__(self) -> str:
        return f"new source of {self.project}"
