from uuid import uuid4

from django.db import models
from django.utils import timezone

from linkage_core import Spec
from linkweb.projects.models import Project
from linkweb.storage.fields import StoredName


class Fit(models.Model):
    """The compared pairs and the first model. Every round starts from here."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="fits")
    file = StoredName(blank=True, help_text="Empty once it is pruned.")
    work_file = StoredName(blank=True, help_text="The cleaned fields.")
    spec = models.JSONField(help_text="Completed by the automatic set-up.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"fit of {self.project}"

    @property
    def completed_spec(self) -> Spec:
        return Spec.from_dict(self.spec)


class PartitionTask(models.Model):
    """One partition of a fit that is under way, which any worker may block and compare."""

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="partition_tasks")
    folder = models.CharField(max_length=255, db_index=True, help_text="Of this attempt's files.")
    work_file = StoredName()
    number = models.PositiveIntegerField()
    file = StoredName(blank=True, help_text="Empty until it is compared.")

    class Meta:
        db_table = "runs_offer"

    def __str__(self) -> str:
        return f"partition {self.number} of {self.project}"


class Round(models.Model):
    """Round 0 is the first fit; each refit adds one. Pruning takes the files of old rounds.

    A refit shares the files of links and entities of the round before, and stores how it differs.
    """

    NO_FILES = dict.fromkeys(["model_file", "tally_file", "links_file", "entities_file"], "")
    NO_FILES |= {"link_changes_file": "", "entity_changes_file": ""}

    project = models.ForeignKey(Project, models.CASCADE, related_name="rounds")
    fit = models.ForeignKey(Fit, models.CASCADE, related_name="rounds")
    number = models.PositiveIntegerField()
    rules = models.JSONField()
    last_verdict = models.BigIntegerField(help_text="The key of the newest verdict that it saw.")
    model_file = StoredName(blank=True)
    tally_file = StoredName(blank=True, help_text="Its verdicts, counted.")
    links_file = StoredName(blank=True)
    entities_file = StoredName(blank=True, help_text="Empty in a round of release 0.1.0.")
    link_changes_file = StoredName(blank=True, help_text="How its links differ from that file's.")
    entity_changes_file = StoredName(blank=True, help_text="The same for its entities.")
    entities_step = models.PositiveIntegerField(
        default=0, help_text="The last step of the entities’ history that it includes."
    )
    review_limit = models.PositiveBigIntegerField(
        null=True, help_text="Under a total budget, the tasks that leave the audit its reserve."
    )
    summary = models.JSONField()
    links_gained = models.PositiveBigIntegerField(default=0, help_text="Since the round before.")
    links_lost = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_round_each")]

    def __str__(self) -> str:
        return f"round {self.number} of {self.project}"

    @property
    def completed_spec(self) -> Spec:
        """The spec of its fit, with this round's review rules."""
        return Spec.from_dict(self.fit.spec | {"review": self.rules})


class WorkerQuery(models.Model):
    """A question about a round, put to a worker. Its job has it as its subject."""

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    round = models.ForeignKey(Round, models.CASCADE, related_name="worker_queries")
    kind = models.CharField(max_length=16, help_text="That of its job.")
    question = models.JSONField()
    digest = models.CharField(max_length=64, help_text="Of the kind and the question.")
    answer = models.BinaryField(null=True, help_text="JSON, kept in the order of its keys.")
    file = StoredName(blank=True, help_text="If the answer is a file.")
    refusal = models.TextField(blank=True, help_text="What is wrong with the question.")
    wanted_at = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "runs_inquiry"

    def __str__(self) -> str:
        return f"{self.kind} query about {self.round}"
