from uuid import uuid4

from django.db import models

from linkweb.jobs.models import Job
from linkweb.projects.models import Project
from linkweb.runs.models import Round
from linkweb.storage.fields import StoredName


class Experiment(models.Model):
    """A comparison of other linkages with one round's. It changes nothing in the project."""

    class Standard(models.TextChoices):
        AUDIT = "audit"
        TRUTH = "truth"

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="experiments")
    round = models.ForeignKey(Round, models.CASCADE, related_name="experiments")
    design = models.JSONField()
    standard = models.CharField(max_length=8, choices=Standard)
    standard_file = StoredName(help_text="The upload, or the audit as it was.")
    truth_name = models.CharField(max_length=255, blank=True)
    verdicts_file = StoredName(blank=True, help_text="If the fits take any.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"experiment on {self.round}"

    @property
    def folder(self) -> str:
        return f"projects/{self.project_id}/experiments/{self.pk}"


class Trial(models.Model):
    """One fit, and the subject of one job. Trial 0 fits nothing, and judges the round itself."""

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="trials")
    number = models.PositiveIntegerField()
    levels = models.JSONField(help_text="Pairs of a factor and its level, since order matters.")
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="+")
    outcomes = models.BinaryField(null=True, help_text="JSON, with one for each threshold.")

    class Meta:
        ordering = ["number"]

    def __str__(self) -> str:
        return f"trial {self.number} of {self.experiment}"
