"""What the pages and the API accept alike."""

from typing import Any, get_args

from rest_framework import serializers

from linkage_core.exporting.best_records import BestRule


class UpToSerializer(serializers.Serializer[Any]):
    up_to = serializers.IntegerField(
        default=None,
        min_value=0,
        help_text="The id of the last verdict to wait for: by default the newest. With 0, the "
        "latest round is exported as it is.",
    )


class ExportSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    file = serializers.CharField(help_text="Such as records.xlsx.")
    state = serializers.CharField(source="job.state", help_text="queued or running")
    stage = serializers.CharField(source="job.stage")
    progress = serializers.FloatField(source="job.progress")


class FrozenSerializer(serializers.Serializer[Any]):
    frozen = serializers.BooleanField(
        default=False, help_text="The sample of pairs that release 0.1.0 drew, instead."
    )


class BestRuleSerializer(serializers.Serializer[Any]):
    rule = serializers.ChoiceField(
        get_args(BestRule), default="commonest", help_text="Which of an entity’s values is taken."
    )
    prefer = serializers.CharField(
        default=None, allow_null=True, help_text="For the rule `source`: its letter, such as a."
    )
    dated_by = serializers.CharField(
        default=None,
        allow_null=True,
        help_text="A column of dates that says which record is the latest. By default it is the "
        "one that came with the latest batch.",
    )
