from uuid import uuid4

from django.db import models

from linkweb.accounts.models import User
from linkweb.jobs.models import Job


class Dataset(models.Model):
    class Status(models.TextChoices):
        READING = "reading"
        READY = "ready"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    name = models.CharField(max_length=255)
    owner = models.ForeignKey(User, models.PROTECT, related_name="datasets")
    upload = models.CharField(max_length=255, help_text="The stored file, as it was uploaded.")
    sha256 = models.CharField(max_length=64)
    id_column = models.TextField(null=True, blank=True)  # noqa: DJ001 (null: choose; "": number)
    job = models.OneToOneField(Job, models.PROTECT, related_name="+")
    records = models.CharField(max_length=255, blank=True, help_text="The stored values, as read.")
    rows = models.PositiveBigIntegerField(null=True)
    columns = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.name

    @property
    def status(self) -> Status:
        if self.records:
            return self.Status.READY
        return self.Status.READING if self.job.is_active else self.Status.FAILED
