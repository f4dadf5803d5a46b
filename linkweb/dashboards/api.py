from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from linkweb.dashboards.queries import history
from linkweb.projects.queries import supervised_project
from linkweb.runs.queries import required_round


class RateSerializer(serializers.Serializer[Any]):
    estimate = serializers.FloatField()
    low = serializers.FloatField()
    high = serializers.FloatField()


class QualitySerializer(serializers.Serializer[Any]):
    fmr = RateSerializer()
    fnr = RateSerializer()
    missed_match_rate = RateSerializer()

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {"source": serializers.CharField()}


class RoundSerializer(serializers.Serializer[Any]):
    number = serializers.IntegerField()
    created_at = serializers.DateTimeField()
    verdicts = serializers.IntegerField()
    links = serializers.IntegerField()
    work_left = serializers.IntegerField()
    new_match_rate = serializers.FloatField(allow_null=True)
    quality = QualitySerializer()


class ProjectQuality(APIView):
    @extend_schema(responses=QualitySerializer)
    def get(self, request: Request, project_id: UUID) -> Response:
        """The error rates of the current links, and where the figures come from."""
        return Response(required_round(supervised_project(request, project_id)).summary["quality"])


class RoundList(APIView):
    @extend_schema(responses=RoundSerializer(many=True))
    def get(self, request: Request, project_id: UUID) -> Response:
        """Every round's headline figures, oldest first."""
        rounds = history(supervised_project(request, project_id))
        return Response(RoundSerializer(rounds, many=True).data)
