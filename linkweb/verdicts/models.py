from django.db import models
from django.utils.translation import gettext_lazy as _

from linkage_core.reading.pair_names import PairName
from linkweb.accounts.models import User
from linkweb.projects.models import Project


class Purpose(models.TextChoices):
    """Why a pair is asked about. A clerk is never told, except in practice."""

    REVIEW = "review", _("Review")
    AUDIT = "audit", _("Audit")
    TEST = "test", _("Test")
    PRACTICE = "practice", _("Practice")


class Source(models.TextChoices):
    TASK = "task", _("At the desk")
    DOUBLE = "double", _("Double review")
    BESIDE = "beside", _("Shown beside another pair")
    SEARCH = "search", _("Found by search")
    ADJUDICATION = "adjudication", _("Adjudication")
    OVERRIDE = "override", _("Override")
    IMPORT = "import", _("Imported")
    WITHDRAWAL = "withdrawal", _("Withdrawal")
    RESTORATION = "restoration", _("Restoration")
    REVISION = "revision", _("Taken back by the clerk")


class NamedPair(models.Model):
    """Two records, each by the letter of its source and its id. Sources may use the same ids."""

    source_a = models.CharField(max_length=1, default="a")
    id_a = models.TextField()
    source_b = models.CharField(max_length=1, default="b")
    id_b = models.TextField()

    class Meta:
        abstract = True

    @property
    def name(self) -> PairName:
        return PairName(self.source_a, self.id_a, self.source_b, self.id_b)


class Verdict(NamedPair):
    """It outlives any fit, and is never changed: a later row supersedes it."""

    class Answer(models.TextChoices):
        MATCH = "match", _("Match")
        NON_MATCH = "non_match", _("Non-match")
        UNSURE = "unsure", _("Unsure")

    project = models.ForeignKey(Project, models.PROTECT, related_name="verdicts")
    answer = models.CharField(
        max_length=16, choices=Answer, blank=True, help_text="Empty in a withdrawal."
    )
    purpose = models.CharField(max_length=16, choices=Purpose, default=Purpose.REVIEW)
    source = models.CharField(max_length=16, choices=Source, default=Source.TASK)
    final = models.BooleanField(default=False, help_text="A last word, which outranks the others.")
    counted = models.BooleanField(default=True, help_text="Towards the budget and the stop rule.")
    reason = models.CharField(max_length=200, blank=True)
    comment = models.TextField(blank=True)
    seconds = models.FloatField(null=True, help_text="How long the clerk looked at the pair.")
    task_key = models.UUIDField(null=True, db_index=True)
    superseded_by = models.ForeignKey("self", models.CASCADE, null=True, related_name="supersedes")
    outdated_in = models.PositiveIntegerField(
        null=True, help_text="The round that deleted one of its records, or changed a shown value."
    )
    by = models.ForeignKey(User, models.PROTECT, related_name="verdicts")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
        indexes = [
            models.Index(fields=["project", "id_a", "id_b"]),
            models.Index(fields=["project", "id_b"]),
            models.Index(fields=["project", "id"]),
        ]

    def __str__(self) -> str:
        return f"verdict {self.pk}"

    @property
    def stands(self) -> bool:
        return bool(self.answer) and self.superseded_by_id is None and self.outdated_in is None
