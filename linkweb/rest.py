"""What all of the REST API shares."""

from typing import Any

from rest_framework.exceptions import ParseError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from linkage_core import InputError


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    return exception_handler(
        ParseError(str(error)) if isinstance(error, InputError) else error, context
    )
