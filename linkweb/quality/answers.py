"""REST answers that are the core's own dataclasses."""

from typing import Any

from rest_framework.response import Response

from linkweb.common.rest import plain, schema_of


def answer(figures: object) -> Response:
    return Response(plain(figures))


def returning(kind: Any) -> dict[int, Any]:
    """For `extend_schema(responses=...)`."""
    return {200: schema_of(kind)}
