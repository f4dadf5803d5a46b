from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from linkweb.accounts.queries import current_creator
from linkweb.projects.actions import invite_member, reinvite_member, remove_member, set_member
from linkweb.projects.models import Membership
from linkweb.projects.queries import supervised_project


class MemberSerializer(serializers.Serializer[Membership]):
    username = serializers.CharField(source="user.username")
    role = serializers.ChoiceField(Membership.Role.choices)
    create_account = serializers.BooleanField(
        default=False, write_only=True, help_text="Create the account too."
    )
    invited = serializers.BooleanField(
        source="is_invited", read_only=True, help_text="Nobody has taken over the account yet."
    )
    invitation = serializers.CharField(
        read_only=True,
        allow_null=True,
        help_text="For a new account: where its owner chooses a password.",
    )


def _invited(request: Request, member: Membership, path: str) -> dict[str, Any]:
    return {**MemberSerializer(member).data, "invitation": request.build_absolute_uri(path)}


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
        username, role = form.validated_data["user"]["username"], form.validated_data["role"]
        if form.validated_data["create_account"]:
            current_creator(request)
            body = _invited(request, *invite_member(project=project, username=username, role=role))
        else:
            body = MemberSerializer(set_member(project=project, username=username, role=role)).data
        return Response(body, status.HTTP_201_CREATED)


class MemberInvitation(APIView):
    @extend_schema(request=None, responses=MemberSerializer)
    def post(self, request: Request, project_id: UUID, username: str) -> Response:
        """A new invitation for an account that was created here, and has not been taken over."""
        project, by = supervised_project(request, project_id), current_creator(request)
        return Response(
            _invited(request, *reinvite_member(project=project, username=username, by=by))
        )


class MemberDetail(APIView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, project_id: UUID, username: str) -> Response:
        """Remove a member. Their verdicts stay."""
        remove_member(project=supervised_project(request, project_id), username=username)
        return Response(status=status.HTTP_204_NO_CONTENT)
