from django.db.models import QuerySet
from rest_framework import generics, serializers

from linkweb.projects.queries import supervised_project
from linkweb.verdicts.models import Verdict


class VerdictSerializer(serializers.ModelSerializer[Verdict]):
    verdict = serializers.ChoiceField(Verdict.Answer.choices, source="answer")
    by = serializers.CharField(source="by.username")

    class Meta:
        model = Verdict
        fields = ["id", "id_a", "id_b", "verdict", "by", "created_at"]


class VerdictList(generics.ListAPIView[Verdict]):
    """Every verdict of the project, oldest first."""

    serializer_class = VerdictSerializer
    queryset = Verdict.objects.none()

    def get_queryset(self) -> QuerySet[Verdict]:
        project = supervised_project(self.request, self.kwargs["project_id"])
        return project.verdicts.select_related("by")
