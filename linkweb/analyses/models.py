from uuid import uuid4

from django.db import models

from linkweb.accounts.models import User
from linkweb.projects.models import Project
from linkweb.storage.fields import StoredName


class Analysis(models.Model):
    """One question, and its answer once a worker has found it. Its job has it as subject."""

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="analyses")
    question = models.JSONField()
    table = models.CharField(max_length=1, blank=True, help_text="The file to classify: a or b.")
    upload = StoredName(blank=True, help_text="Or a stored table.")
    upload_name = models.CharField(max_length=255, blank=True)
    round = models.PositiveIntegerField(null=True, help_text="The round whose links it used.")
    result = models.JSONField(null=True)
    file = StoredName(blank=True, help_text="The stored table to download.")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"{self.kind} of {self.project}"

    @property
    def kind(self) -> str:
        return str(self.question["kind"])

    @property
    def folder(self) -> str:
        return f"projects/{self.project_id}/analyses/{self.pk}"
