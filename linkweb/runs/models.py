from django.db import models

from linkweb.projects.models import Project


class Fit(models.Model):
    """The compared pairs and the first model. Every round starts from here."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="fits")
    file = models.CharField(max_length=255)
    spec = models.JSONField(help_text="Completed by the automatic set-up.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"fit of {self.project}"


class Round(models.Model):
    """Round 0 is the first fit; each refit adds one."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="rounds")
    fit = models.ForeignKey(Fit, models.CASCADE, related_name="rounds")
    number = models.PositiveIntegerField()
    rules = models.JSONField()
    last_verdict = models.BigIntegerField(help_text="The key of the newest verdict that it saw.")
    model_file = models.CharField(max_length=255)
    tally_file = models.CharField(max_length=255, help_text="The verdicts that it saw, counted.")
    links_file = models.CharField(max_length=255)
    summary = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_round_each")]

    def __str__(self) -> str:
        return f"round {self.number} of {self.project}"
