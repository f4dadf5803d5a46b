"""What the pages and the API accept alike."""

from typing import Any

from rest_framework import serializers


class UpToSerializer(serializers.Serializer[Any]):
    up_to = serializers.IntegerField(
        default=None,
        min_value=0,
        help_text="The id of the last verdict to wait for: by default the newest. With 0, the "
        "latest round is exported as it is.",
    )


class FrozenSerializer(serializers.Serializer[Any]):
    frozen = serializers.BooleanField(
        default=False, help_text="The sample of pairs that release 0.1.0 drew, instead."
    )
