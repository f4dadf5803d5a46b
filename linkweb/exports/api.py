from collections.abc import Mapping
from itertools import chain
from typing import Any
from uuid import UUID

from django.http import FileResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request

from linkage_core.exporting import FORMATS
from linkweb.common.rest import FileView
from linkweb.exports.queries import TABLES, file_name, is_streamed, question_for, spec_text
from linkweb.jobs.models import Job
from linkweb.projects.models import Project
from linkweb.projects.queries import supervised_project
from linkweb.runs.inquiries import ask, find_inquiry
from linkweb.runs.queries import required_round
from linkweb.runs.replies import SEE_OTHER, reply
from linkweb.trail.actions import Kind, record

TOML = "application/toml; charset=utf-8"


def any_of(formats: Mapping[str, Any]) -> dict[Any, Any]:
    """For `extend_schema(responses=...)`."""
    return {(200, each.media_type.partition(";")[0]): bytes for each in formats.values()}


class Download(FileView):
    def attachment(self, project: Project, name: str, kind: str, chunks: Any) -> HttpResponseBase:
        disposition = content_disposition_header(True, file_name(project, name))
        headers = {
            "Content-Disposition": disposition or "",
            "Content-Type": kind,
        }
        return StreamingHttpResponse(chunks, headers=headers)


class TableDownload(Download):
    table = ""
    suffix = ""

    @extend_schema(responses={**any_of(FORMATS), **SEE_OTHER})
    def get(self, request: Request, project_id: UUID) -> HttpResponseBase:
        """As of the latest round. 409 before the first fit is done."""
        project = supervised_project(request, project_id)
        round_, form = required_round(project), FORMATS[self.suffix]
        if not is_streamed(self.table, self.suffix):
            question = question_for(project, self.table, self.suffix)
            return reply(ask(round_=round_, kind=Job.Kind.EXPORT, question=question))
        chunks = form.chunks(TABLES[self.table](round_))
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


class AnswerDownload(Download):
    @extend_schema(
        responses={
            **any_of(FORMATS),
            (200, "application/json"): {"type": ["object", "array"]},
            **SEE_OTHER,
        }
    )
    def get(self, request: Request, project_id: UUID, item_id: UUID) -> HttpResponseBase:
        """Where a 303 leads: waits further, and gives the answer of the call that led here."""
        inquiry = find_inquiry(supervised_project(request, project_id), item_id)
        response = reply(inquiry)
        if isinstance(response, FileResponse):
            asked = inquiry.question
            name = f"{asked['table']}.{asked['suffix']}" if "table" in asked else "mode.csv"
            record(Kind.EXPORT, f"Downloaded {name}", project=project_id)
        elif response.status_code == 200:
            record(Kind.VIEW, "Fetched a worker’s answer", project=project_id, to=inquiry.kind)
        return response
