"""REST calls that answer with a file."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import pandas as pd
from django.conf import settings
from django.core.files.storage import default_storage
from django.http import FileResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header
from rest_framework.request import Request
from rest_framework.views import APIView

from linkage_core.exporting import FORMATS
from linkweb.common import waiting
from linkweb.storage.files import open_stored

CSV = {(200, "text/csv"): str}
TOML = {(200, "application/toml"): str}
"""These and `any_of` are for `extend_schema(responses=...)`."""


def any_of(formats: Mapping[str, Any]) -> dict[Any, Any]:
    return {(200, each.media_type.partition(";")[0]): bytes for each in formats.values()}


class FileView(APIView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # The address names the format, whatever the Accept header says.
        return super().perform_content_negotiation(request, force=True)


def attachment(name: str, media_type: str, chunks: Iterable[bytes | str]) -> StreamingHttpResponse:
    # The first is taken now, so that a fault is answered as one and not with a file cut short.
    rest = iter(chunks)
    content = chain([next(rest, b"")], rest)
    disposition = content_disposition_header(True, name) or ""
    return StreamingHttpResponse(content, media_type, headers={"Content-Disposition": disposition})


def table_attachment(name: str, tables: Iterable[pd.DataFrame]) -> StreamingHttpResponse:
    """Stream the tables as a download, in the format that the file name ends in."""
    form = FORMATS[name.rpartition(".")[2]]
    waiting.step_aside()
    waiting.take_turn()
    return attachment(name, form.media_type, form.chunks(tables))


def spec_attachment(name: str, text: str) -> StreamingHttpResponse:
    return attachment(name, "application/toml; charset=utf-8", [text])


def stored_attachment(stored: str, filename: str, content_type: str) -> StreamingHttpResponse:
    if not settings.FILES_ARE_REMOTE:
        file = open_stored(stored)
        return FileResponse(file, content_type=content_type, as_attachment=True, filename=filename)
    # waitress would read a file in the one loop that serves every connection.
    size, chunks = default_storage.stream(stored)  # type: ignore[attr-defined]
    response = attachment(filename, content_type, chunks)
    response["Content-Length"] = size
    return response
