"""What all of the REST API shares."""

from typing import Any

import msgspec
from rest_framework import serializers
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView, exception_handler

from linkage_core import InputError


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    return exception_handler(
        ParseError(str(error)) if isinstance(error, InputError) else error, context
    )


class FileView(APIView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # The address names the format, whatever the Accept header says.
        return super().perform_content_negotiation(request, force=True)


def valid(shape: type[serializers.BaseSerializer[Any]], given: Any) -> dict[str, Any]:
    form = shape(data=given)
    form.is_valid(raise_exception=True)
    return dict(form.validated_data)


def schema_of(kind: type) -> dict[str, Any]:
    """The OpenAPI schema of one of the core's types, with its parts written in place."""
    (root,), parts = msgspec.json.schema_components([kind], ref_template="{name}")

    def in_place(node: Any) -> Any:
        if isinstance(node, dict) and "prefixItems" in node:
            # Few tools read a tuple's schema, so it is given as a list of fixed length.
            node = dict(node)
            node["items"] = {"anyOf": node.pop("prefixItems")}
        if isinstance(node, dict):
            return (
                in_place(parts[node["$ref"]])
                if "$ref" in node
                else {k: in_place(v) for k, v in node.items()}
            )
        return [in_place(item) for item in node] if isinstance(node, list) else node

    schema: dict[str, Any] = in_place(root)
    return schema


def plain(value: object) -> Any:
    """One of the core's values as JSON holds it."""
    return msgspec.json.decode(msgspec.json.encode(value))
