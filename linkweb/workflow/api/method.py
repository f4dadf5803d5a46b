"""The linking method by REST."""

from uuid import UUID

import msgspec
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from linkweb.common.openapi import returning, schema_of
from linkweb.common.rest import plain_response, valid
from linkweb.projects.models import Project
from linkweb.projects.queries import supervised_project
from linkweb.runs.queries import required_round
from linkweb.workflow import actions
from linkweb.workflow.queries import MethodFigures, MethodSettings, method_figures, method_settings
from linkweb.workflow.serializers import SourceSerializer

SCHEMA = schema_of(MethodSettings)


def _reply(project: Project) -> Response:
    project.refresh_from_db()
    return plain_response(msgspec.structs.asdict(method_settings(project)))


class MethodDetail(APIView):
    @extend_schema(responses={200: SCHEMA})
    def get(self, request: Request, project_id: UUID) -> Response:
        """The linking method, and those of its options that are set."""
        return _reply(supervised_project(request, project_id))

    @extend_schema(request={"application/json": SCHEMA}, responses={200: SCHEMA})
    def patch(self, request: Request, project_id: UUID) -> Response:
        """Replace some of the four. The project runs afresh, and every verdict is kept."""
        project = supervised_project(request, project_id)
        if not isinstance(request.data, dict):
            raise ParseError("Send a JSON object with the settings to change.")
        settings = MethodSettings.from_dict({**method_settings(project).to_dict(), **request.data})
        actions.set_method(project=project, settings=settings)
        return _reply(project)


class ReuseWeights(APIView):
    @extend_schema(request=SourceSerializer, responses={200: SCHEMA})
    def post(self, request: Request, project_id: UUID) -> Response:
        """Hold m and u at those of another project that you supervise, and run afresh."""
        project = supervised_project(request, project_id)
        source = supervised_project(request, valid(SourceSerializer, request.data)["project"])
        actions.reuse_weights(project=project, source=source)
        return _reply(project)


class Figures(APIView):
    @extend_schema(responses=returning(MethodFigures))
    def get(self, request: Request, project_id: UUID) -> Response:
        """Each comparison's information, the admissible μ and λ, and blocking's effect on them."""
        round_ = required_round(supervised_project(request, project_id))
        return plain_response(method_figures(round_))
