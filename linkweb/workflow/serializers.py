from typing import Any

import msgspec
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from linkage_core import ReviewRules, Spec
from linkage_core.spec import CARDINALITIES
from linkweb.accounts.queries import current_user
from linkweb.datasets.models import Dataset
from linkweb.datasets.queries import datasets_of
from linkweb.jobs.models import Job
from linkweb.projects.models import Membership
from linkweb.runs.queries import current_job, project_status

RULES_SCHEMA = msgspec.json.schema_components([ReviewRules])[1]["ReviewRules"]


class OwnDatasetField(serializers.PrimaryKeyRelatedField[Dataset]):
    def __init__(self, **options: Any) -> None:
        super().__init__(pk_field=serializers.UUIDField(), **options)

    def get_queryset(self) -> QuerySet[Dataset]:
        return datasets_of(current_user(self.context["request"]))


@extend_schema_field({"oneOf": [{"type": "string"}, {"type": "object"}]})
class SpecField(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        return Spec.from_toml(data) if isinstance(data, str) else Spec.from_dict(data)


class NewProjectSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(max_length=200)
    dataset_a = OwnDatasetField()
    dataset_b = OwnDatasetField(default=None, allow_null=True, help_text="Omit to deduplicate.")
    cardinality = serializers.ChoiceField(CARDINALITIES, default=None, allow_null=True)
    spec = SpecField(default=None, allow_null=True, help_text="TOML text, or the same as JSON.")
    seed = serializers.IntegerField(default=0, min_value=0, max_value=2**31 - 1)


class JobSerializer(serializers.ModelSerializer[Job]):
    class Meta:
        model = Job
        fields = ["kind", "state", "stage", "progress", "error"]


class ProjectSerializer(serializers.Serializer[Membership]):
    """A project as one of its members sees it. A clerk is not shown its datasets or its job."""

    id = serializers.UUIDField(source="project.id")
    name = serializers.CharField(source="project.name")
    role = serializers.ChoiceField(Membership.Role.choices)
    status = serializers.SerializerMethodField(help_text="fitting, reviewing, finished or failed")
    round = serializers.SerializerMethodField(help_text="The number of refits done.")
    ending = serializers.CharField(
        source="project.ending",
        help_text="Why review ended: rate_fell_off, band_empty, budget_spent, stopped, or blank.",
    )
    datasets = serializers.SerializerMethodField()
    job = serializers.SerializerMethodField()

    def get_status(self, member: Membership) -> str:
        return project_status(member.project)

    def get_round(self, member: Membership) -> int:
        return max(member.project.rounds.count() - 1, 0)

    def get_datasets(self, member: Membership) -> list[str]:
        return [str(dataset.pk) for dataset in member.project.datasets if member.supervises]

    @extend_schema_field(JobSerializer(allow_null=True))
    def get_job(self, member: Membership) -> Any:
        job = current_job(member.project) if member.supervises else None
        return job and JobSerializer(job).data


class ResumeSerializer(serializers.Serializer[Any]):
    verdicts = serializers.IntegerField(default=100, min_value=1, max_value=10**9)
