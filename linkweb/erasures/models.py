from typing import Literal
from uuid import uuid4

from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import Signal, receiver

from linkweb.jobs.models import Job
from linkweb.jobs.queries import latest_job
from linkweb.projects.models import Project

erasing = Signal()
"""For later apps, with `projects`. A receiver drops its copies, and returns their number."""


class Erasure(models.Model):
    """Its job has it as subject. Each project that it reaches gets a copy, for the receipt."""

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="erasures")
    source = models.CharField(max_length=1, blank=True)
    asked_by = models.CharField(
        max_length=150, blank=True, help_text="The username. Blank if the ledger asked for it."
    )
    is_copy = models.BooleanField(default=False, help_text="It was asked for in another project.")
    order = models.JSONField(null=True, help_text="Null once no row holds the records any more.")
    receipt = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)
    scrubbed_at = models.DateTimeField(null=True, help_text="When the rows were last changed.")
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"erasure {self.pk}"

    @property
    def job(self) -> Job | None:
        return latest_job(self.pk)

    @property
    def status(self) -> Literal["working", "done", "failed"]:
        if self.finished_at:
            return "done"
        job = self.job
        return "failed" if (job.error if job else not self.is_copy) else "working"


class LedgerEntry(models.Model):
    """The ids that one erasure barred from one lineage. The ledger folder has a copy of it."""

    name = models.CharField(max_length=32, unique=True)
    erasure = models.UUIDField(null=True, help_text="Null if it came from the ledger folder.")
    lineage = models.CharField(max_length=64, db_index=True)
    sealed = models.TextField(help_text="The digests of the ids, enciphered under the lineage.")
    only = models.UUIDField(null=True, help_text="A project, if it concerns no other.")

    def __str__(self) -> str:
        return f"ledger entry {self.name}"


@receiver(post_delete, sender=Erasure)
def _leave_to_ledger(instance: Erasure, **_: object) -> None:
    """If its project is deleted midway, the folder's entries have it finished in the others."""
    if instance.order:
        LedgerEntry.objects.filter(erasure=instance.pk).delete()
