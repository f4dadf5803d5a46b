from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from linkweb.accounts.queries import current_user
from linkweb.projects.queries import membership_in
from linkweb.review.actions import lease_task, record_verdict
from linkweb.review.queries import present
from linkweb.verdicts.models import Verdict


class RecordSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    values = serializers.DictField(child=serializers.CharField())


class SegmentSerializer(serializers.Serializer[Any]):
    text = serializers.CharField()
    differs = serializers.BooleanField()


class RowSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    status = serializers.CharField(help_text="same, similar, different or missing")
    a = SegmentSerializer(many=True)
    b = SegmentSerializer(many=True)


class TaskSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    expires_at = serializers.DateTimeField()
    record_a = RecordSerializer()
    record_b = RecordSerializer()
    rows = RowSerializer(many=True, help_text="The two records aligned, with their differences.")


class AnswerSerializer(serializers.Serializer[Any]):
    verdict = serializers.ChoiceField(Verdict.Answer.choices, source="answer")


class NextTask(APIView):
    @extend_schema(request=None, responses={200: TaskSerializer, 204: None})
    def post(self, request: Request, project_id: UUID) -> Response:
        """Lease a task, or renew the one that you hold. 204: there is none now."""
        membership = membership_in(request, project_id)
        task = lease_task(project=membership.project, clerk=membership.user)
        if task is None:
            return Response(status=status.HTTP_204_NO_CONTENT)
        return Response(TaskSerializer(present(task)).data)


class TaskVerdict(APIView):
    @extend_schema(request=AnswerSerializer, responses=AnswerSerializer)
    def post(self, request: Request, task_id: UUID) -> Response:
        """Answer a task. It is safe to send the same answer twice."""
        task = get_object_or_404(current_user(request).tasks, pk=task_id)
        membership_in(request, task.project_id)
        form = AnswerSerializer(data=request.data)
        form.is_valid(raise_exception=True)
        return Response(AnswerSerializer(record_verdict(task=task, **form.validated_data)).data)
