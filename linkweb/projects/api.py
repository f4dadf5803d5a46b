from uuid import UUID

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from linkweb.projects.actions import remove_member, set_member
from linkweb.projects.models import Membership
from linkweb.projects.queries import supervised_project


class MemberSerializer(serializers.Serializer[Membership]):
    username = serializers.CharField(source="user.username")
    role = serializers.ChoiceField(Membership.Role.choices)


class MemberList(generics.ListAPIView[Membership]):
    serializer_class = MemberSerializer
    queryset = Membership.objects.none()

    def get_queryset(self) -> QuerySet[Membership]:
        project = supervised_project(self.request, self.kwargs["project_id"])
        return project.memberships.select_related("user")

    @extend_schema(responses={201: MemberSerializer})
    def post(self, request: Request, project_id: UUID) -> Response:
        """Add a member, or change their role."""
        project, form = supervised_project(request, project_id), MemberSerializer(data=request.data)
        form.is_valid(raise_exception=True)
        given = form.validated_data
        member = set_member(project=project, username=given["user"]["username"], role=given["role"])
        return Response(MemberSerializer(member).data, status.HTTP_201_CREATED)


class MemberDetail(APIView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, project_id: UUID, username: str) -> Response:
        """Remove a member. Their verdicts stay."""
        remove_member(project=supervised_project(request, project_id), username=username)
        return Response(status=status.HTTP_204_NO_CONTENT)
