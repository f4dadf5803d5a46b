from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from linkweb.accounts import actions
from linkweb.accounts.models import ApiToken, User
from linkweb.accounts.queries import current_admin, current_user
from linkweb.rest import valid


class TokenSerializer(serializers.ModelSerializer[ApiToken]):
    secret = serializers.CharField(read_only=True, help_text="Only when it is made.")

    class Meta:
        model = ApiToken
        fields = ["id", "name", "created_at", "secret"]


class PasswordSerializer(serializers.Serializer[Any]):
    old = serializers.CharField(trim_whitespace=False)
    new = serializers.CharField(trim_whitespace=False)


class PersonSerializer(serializers.Serializer[Any]):
    username = serializers.CharField(max_length=150)
    active = serializers.BooleanField(source="is_active", read_only=True)
    invitation = serializers.CharField(read_only=True, help_text="Where they choose a password.")


class PersonChangeSerializer(serializers.Serializer[Any]):
    active = serializers.BooleanField(allow_null=True, default=None)
    invite = serializers.BooleanField(default=False, help_text="For a forgotten password.")


class Tokens(generics.ListAPIView[ApiToken]):
    """Your API tokens."""

    serializer_class = TokenSerializer
    queryset = ApiToken.objects.none()

    def get_queryset(self) -> QuerySet[ApiToken]:
        return current_user(self.request).tokens.all()

    @extend_schema(responses={201: TokenSerializer})
    def post(self, request: Request) -> Response:
        """Make one. Its secret is given only now."""
        secret = actions.issue_token(
            user=current_user(request), **valid(TokenSerializer, request.data)
        )
        token = TokenSerializer(ApiToken.objects.get(digest=ApiToken.digest_of(secret)))
        return Response({**token.data, "secret": secret}, status.HTTP_201_CREATED)


class TokenDetail(APIView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, token_id: int) -> Response:
        """Revoke one of your tokens."""
        actions.revoke_token(user=current_user(request), key=token_id)
        return Response(status=status.HTTP_204_NO_CONTENT)


class Password(APIView):
    @extend_schema(request=PasswordSerializer, responses={204: None})
    def post(self, request: Request) -> Response:
        """Change your password."""
        actions.change_password(
            user=current_user(request), **valid(PasswordSerializer, request.data)
        )
        return Response(status=status.HTTP_204_NO_CONTENT)


class People(generics.ListAPIView[User]):
    """Every account. For administrators."""

    serializer_class = PersonSerializer
    queryset = User.objects.none()

    def get_queryset(self) -> QuerySet[User]:
        current_admin(self.request)
        return User.objects.order_by("username")

    @extend_schema(responses={201: PersonSerializer})
    def post(self, request: Request) -> Response:
        """Create an account."""
        current_admin(request)
        given = valid(PersonSerializer, request.data)
        url = request.build_absolute_uri(actions.invite_user(**given))
        return Response(given | {"active": True, "invitation": url}, status.HTTP_201_CREATED)


class Person(APIView):
    @extend_schema(request=PersonChangeSerializer, responses=PersonSerializer)
    def patch(self, request: Request, username: str) -> Response:
        """Switch an account on or off, or let its owner choose a new password."""
        admin, user = current_admin(request), get_object_or_404(User, username=username)
        given = valid(PersonChangeSerializer, request.data)
        if given["active"] is not None:
            actions.set_active(user=user, active=given["active"], by=admin)
        body = dict(PersonSerializer(user).data)
        if given["invite"]:
            body["invitation"] = request.build_absolute_uri(actions.password_path(user=user))
        return Response(body)
