from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from linkweb.common.openapi import schema_of
from linkweb.releases.contents import Contents
from linkweb.releases.models import LONGEST_NAME, Release


class SignOffSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(max_length=LONGEST_NAME)
    columns = serializers.ListField(
        child=serializers.CharField(trim_whitespace=False),
        default=list,
        help_text="Those on which the report compares linked and unlinked records, such as a.sex.",
    )


class StudySerializer(serializers.Serializer[Any]):
    study = serializers.CharField(max_length=200, help_text="The same name gives the same keys.")
    cohort = serializers.CharField(
        default="",
        allow_blank=True,
        help_text="A source, such as a. Only the entities with a record in it are given.",
    )


class EarlierSerializer(serializers.Serializer[Any]):
    since = serializers.UUIDField(help_text="The release to compare with.")


class ReleaseSerializer(serializers.ModelSerializer[Release]):
    status = serializers.CharField(help_text="working, ready or failed.")
    error = serializers.SerializerMethodField()
    still_open = serializers.ListField(child=serializers.CharField())
    contents = serializers.SerializerMethodField(help_text="The report’s figures, once ready.")

    class Meta:
        model = Release
        fields = [
            "id",
            "name",
            "status",
            "error",
            "signed_by",
            "created_at",
            "changed_at",
            "records_erased",
            "still_open",
            "contents",
        ]

    def get_error(self, release: Release) -> str:
        return release.job.error if release.status == "failed" and release.job else ""

    @extend_schema_field({"anyOf": [schema_of(Contents), {"type": "null"}]})
    def get_contents(self, release: Release) -> Any:
        return release.contents
