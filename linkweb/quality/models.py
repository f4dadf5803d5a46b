from django.db import models

from linkweb.accounts.models import User
from linkweb.projects.models import Project
from linkweb.runs.models import Round
from linkweb.storage.fields import StoredName


class Audit(models.Model):
    """One draw. A project's draws together are its audit sample."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="audits")
    size = models.PositiveIntegerField(help_text="In tasks. 0 for a draw that was dropped.")
    asked_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    drawn_in = models.ForeignKey(Round, models.CASCADE, null=True, related_name="+")
    sample_file = StoredName(blank=True, help_text="Empty until it is drawn.")
    last_verdict = models.BigIntegerField(default=0, help_text="The newest key at the draw.")
    is_stopped = models.BooleanField(default=False)
    is_frozen = models.BooleanField(
        default=False, help_text="A sample of pairs from release 0.1.0. No new estimate uses it."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"audit of {self.size} tasks"


class Assessment(models.Model):
    """A round's error rates, worked out once so that pages only read them."""

    round = models.OneToOneField(Round, models.CASCADE, related_name="assessment")
    quality = models.JSONField()
    curve = models.JSONField(help_text="Errors and work at every threshold.")
    by_source = models.JSONField(null=True, help_text="Among three or more sources.")
    audit_file = StoredName(blank=True, help_text="The weighted sample behind the figures.")
    is_frozen = models.BooleanField(default=False, help_text="The figures are release 0.1.0’s.")

    def __str__(self) -> str:
        return f"assessment of {self.round}"
