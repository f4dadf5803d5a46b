from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.parsers import JSONParser, MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from linkweb.common.rest import valid
from linkweb.projects.queries import supervised_project
from linkweb.workflow import actions
from linkweb.workflow.importing import imported_figures
from linkweb.workflow.serializers import ImportedSerializer, ScoresSerializer, take_score_settings


class Imported(APIView):
    parser_classes = [MultiPartParser, JSONParser]

    @extend_schema(responses=ImportedSerializer)
    def get(self, request: Request, project_id: UUID) -> Response:
        """Another tool's links beside ours, and which are right where they differ."""
        return Response(imported_figures(supervised_project(request, project_id)))

    @extend_schema(request=ScoresSerializer, responses=ImportedSerializer)
    def put(self, request: Request, project_id: UUID) -> Response:
        """Send its table, or say anew how to read the stored one. The project runs afresh."""
        project = supervised_project(request, project_id)
        given = dict(valid(ScoresSerializer, request.data))
        actions.set_scores(
            project=project, file=given["scores"], settings=take_score_settings(given)
        )
        return Response(imported_figures(project))
