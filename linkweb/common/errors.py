"""Errors that no view answers, such as a malformed id. The REST API gives them as JSON too."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views import defaults

ErrorView = Callable[..., HttpResponse]


def is_call(request: HttpRequest) -> bool:
    return request.path.startswith("/api/v1/")


def _or_json(page: ErrorView, status: int, detail: str) -> ErrorView:
    def view(request: HttpRequest, *given: Any, **named: Any) -> HttpResponse:
        if is_call(request):
            return JsonResponse({"detail": detail}, status=status)
        return page(request, *given, **named)

    return view


bad_request = _or_json(
    defaults.bad_request, 400, "The request is malformed, or its host is not in LINKCLERK_HOSTS."
)
not_found = _or_json(defaults.page_not_found, 404, "There is no such address. Check its ids.")
server_error = _or_json(
    defaults.server_error, 500, "Something went wrong. If it does again, tell your administrator."
)
