from itertools import chain
from typing import Any
from uuid import UUID

from django.http import HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.views import APIView

from linkage_core.exporting import FORMATS
from linkweb.exports.queries import TABLES, spec_text
from linkweb.projects.models import Project
from linkweb.projects.queries import supervised_project
from linkweb.runs.queries import required_round

TOML = "application/toml; charset=utf-8"


class Download(APIView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # The address names the format, whatever the Accept header says.
        return super().perform_content_negotiation(request, force=True)

    def attachment(self, project: Project, name: str, kind: str, chunks: Any) -> HttpResponseBase:
        disposition = content_disposition_header(
            True, f"{slugify(project.name) or 'project'}-{name}"
        )
        headers = {
            "Content-Disposition": disposition or "",
            "Content-Type": kind,
        }
        return StreamingHttpResponse(chunks, headers=headers)


class TableDownload(Download):
    table = ""
    suffix = ""

    @extend_schema(responses={(200, "application/octet-stream"): bytes})
    def get(self, request: Request, project_id: UUID) -> HttpResponseBase:
        """As of the latest round. 409 before the first fit is done."""
        project = supervised_project(request, project_id)
        form = FORMATS[self.suffix]
        chunks = form.chunks(TABLES[self.table](required_round(project)))
        # Taken now, so that a fault is answered as one and not with a file that is cut short.
        chunks = chain([next(chunks)], chunks)
        return self.attachment(project, f"{self.table}.{self.suffix}", form.media_type, chunks)


class SpecDownload(Download):
    @extend_schema(responses={(200, "application/toml"): str})
    def get(self, request: Request, project_id: UUID) -> HttpResponseBase:
        """The spec, as the automatic set-up completed it."""
        project = supervised_project(request, project_id)
        text = spec_text(required_round(project))
        return self.attachment(project, "spec.toml", TOML, [text])
