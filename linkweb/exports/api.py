from typing import Any
from uuid import UUID

from django.http import HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.views import APIView

from linkage_core.exporting import csv_chunks
from linkweb.exports.queries import TABLES, spec_text
from linkweb.projects.models import Project
from linkweb.projects.queries import supervised_project
from linkweb.runs.queries import required_round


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
            "Content-Type": f"{kind}; charset=utf-8",
        }
        return StreamingHttpResponse(chunks, headers=headers)


class TableDownload(Download):
    table = ""

    @extend_schema(responses={(200, "text/csv"): str})
    def get(self, request: Request, project_id: UUID) -> HttpResponseBase:
        """As of the latest round. 409 before the first fit is done."""
        project = supervised_project(request, project_id)
        tables = TABLES[self.table](required_round(project))
        return self.attachment(project, f"{self.table}.csv", "text/csv", csv_chunks(tables))


class SpecDownload(Download):
    @extend_schema(responses={(200, "application/toml"): str})
    def get(self, request: Request, project_id: UUID) -> HttpResponseBase:
        """The spec, as the automatic set-up completed it."""
        project = supervised_project(request, project_id)
        text = spec_text(required_round(project))
        return self.attachment(project, "spec.toml", "application/toml", [text])
