import secrets
from functools import cached_property
from typing import Literal
from uuid import uuid4

import msgspec
from django.db import models

from linkweb.jobs.models import Job
from linkweb.jobs.queries import latest_job
from linkweb.projects.models import Project
from linkweb.releases.contents import Contents
from linkweb.storage.fields import StoredName

LONGEST_NAME = 100


class Release(models.Model):
    """It has its own copy of everything, and points to no round. Its job has it as subject."""

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="releases")
    name = models.CharField(max_length=LONGEST_NAME)
    signed_by = models.CharField(max_length=150, help_text="The username at the time.")
    columns = models.JSONField(default=list, help_text="Those that the report breaks down by.")
    still_open = models.JSONField(default=list, help_text="What was unfinished, in sentences.")
    contents = models.JSONField(null=True, help_text="Null until a worker has frozen it.")
    spec = models.TextField(blank=True, help_text="As TOML. It may quote values.")
    links_file = StoredName(blank=True)
    verdicts_file = StoredName(blank=True)
    audit_verdicts_file = StoredName(blank=True)
    audit_file = StoredName(blank=True)
    entities_file = StoredName(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    changed_at = models.DateTimeField(null=True, help_text="When an erasure last changed it.")
    records_erased = models.PositiveIntegerField(default=0, help_text="Since it was signed off.")

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="one_release_of_each_name")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def folder(self) -> str:
        return f"projects/{self.project_id}/releases/{self.pk}"

    @cached_property
    def frozen(self) -> Contents | None:
        return msgspec.convert(self.contents, Contents) if self.contents else None

    @cached_property
    def job(self) -> Job | None:
        return latest_job(self.pk)

    @property
    def status(self) -> Literal["working", "ready", "failed"]:
        if self.contents:
            return "ready"
        return "failed" if self.job is None or self.job.error else "working"


def new_secret() -> str:
    return secrets.token_hex(32)


class KeySecret(models.Model):
    """The secret from which a project's study keys are derived. It outlives any one release."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="key_secret")
    value = models.CharField(max_length=64, default=new_secret)

    def __str__(self) -> str:
        return f"key secret of {self.project}"
