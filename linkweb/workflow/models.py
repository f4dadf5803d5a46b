from uuid import uuid4

from django.db import models

from linkweb.projects.models import Project


class Setup(models.Model):
    """A spec in the making. Its jobs are its own, so that they never hold up a refit."""

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    draft = models.JSONField(default=dict, help_text="What the supervisor set; the rest is chosen.")
    preview = models.JSONField(null=True, help_text="What the draft would do.")

    def __str__(self) -> str:
        return f"set-up of {self.project}"
