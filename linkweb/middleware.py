from collections.abc import Callable

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponseBase
from django.utils import translation
from django.utils.cache import add_never_cache_headers

Handler = Callable[[HttpRequest], HttpResponseBase]


def never_stored(get_response: Handler) -> Handler:
    """Pages hold personal data, so no browser or proxy may keep a copy."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        add_never_cache_headers(response)
        return response

    return middleware


def no_nul_in_path(get_response: Handler) -> Handler:
    """No name holds that character, and PostgreSQL fails when it is asked for one."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if "\0" in request.path:
            raise Http404
        return get_response(request)

    return middleware


class LanguageMiddleware:
    """The user's language on the translated pages, so that no page is half in English."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        with translation.override(settings.LANGUAGE_CODE):
            return self.get_response(request)

    def process_view(self, request: HttpRequest, *_: object) -> None:
        if request.resolver_match and request.resolver_match.url_name in settings.TRANSLATED_VIEWS:
            translation.activate(translation.get_language_from_request(request))
