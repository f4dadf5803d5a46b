"""The set-up by REST."""

from uuid import UUID

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from linkage_core import Spec
from linkage_core.spec import FileSpec
from linkweb.accounts.queries import current_user
from linkweb.common.downloads import TOML, FileView, spec_attachment
from linkweb.common.openapi import schema_of
from linkweb.common.rest import valid
from linkweb.datasets.api import DatasetSerializer, FileSerializer
from linkweb.datasets.queries import datasets_of
from linkweb.projects.queries import supervised_project
from linkweb.workflow import actions
from linkweb.workflow.api.projects import project_reply
from linkweb.workflow.estimating import estimated_seconds
from linkweb.workflow.models import Setup
from linkweb.workflow.queries import awaited_job, draft_text
from linkweb.workflow.serializers import ProjectSerializer, SetupSerializer, SpecSerializer


def _given_spec(request: Request) -> Spec:
    spec: Spec = valid(SpecSerializer, request.data)["spec"]
    return spec


def _setup_reply(setup: Setup) -> Response:
    shown = {"draft": setup.draft, "preview": setup.preview, "job": awaited_job(setup)}
    return Response(SetupSerializer(shown | {"estimated_seconds": estimated_seconds(setup)}).data)


class DatasetSettings(APIView):
    @extend_schema(request={"application/json": schema_of(FileSpec)}, responses=DatasetSerializer)
    def put(self, request: Request, dataset_id: UUID) -> Response:
        """Read the file again with these settings. Its projects then run afresh."""
        user = current_user(request)
        dataset = get_object_or_404(datasets_of(user), pk=dataset_id)
        actions.reread_dataset(dataset=dataset, settings=FileSpec.from_dict(request.data), by=user)
        return Response(DatasetSerializer(datasets_of(user).get(pk=dataset_id)).data)


class DatasetFile(APIView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=FileSerializer, responses=DatasetSerializer)
    def put(self, request: Request, dataset_id: UUID) -> Response:
        """Replace the file with a corrected one, before review has begun. Poll its status."""
        user = current_user(request)
        dataset = get_object_or_404(datasets_of(user), pk=dataset_id)
        actions.replace_file(dataset=dataset, by=user, **valid(FileSerializer, request.data))
        return Response(DatasetSerializer(datasets_of(user).get(pk=dataset_id)).data)


class SetupDetail(APIView):
    @extend_schema(responses=SetupSerializer)
    def get(self, request: Request, project_id: UUID) -> Response:
        """What the draft spec would do. Poll until `preview` is there or `job` has an error."""
        return _setup_reply(actions.open_setup(project=supervised_project(request, project_id)))

    @extend_schema(request=SpecSerializer, responses=SetupSerializer)
    def put(self, request: Request, project_id: UUID) -> Response:
        """Replace the draft. The project stays as it is."""
        project = supervised_project(request, project_id)
        return _setup_reply(actions.save_draft(project=project, spec=_given_spec(request)))


class Draft(FileView):
    @extend_schema(responses=TOML)
    def get(self, request: Request, project_id: UUID) -> HttpResponseBase:
        """The draft, as far as the preview has completed it."""
        project = supervised_project(request, project_id)
        text = draft_text(actions.open_setup(project=project))
        return spec_attachment(project.file_name("spec.toml"), text)


class Start(APIView):
    @extend_schema(request=None, responses=ProjectSerializer)
    def post(self, request: Request, project_id: UUID) -> Response:
        """Run the project with its draft. Every verdict is kept."""
        actions.start_project(project=supervised_project(request, project_id))
        return project_reply(request, project_id)


class ChangeSpec(APIView):
    @extend_schema(request=SpecSerializer, responses=ProjectSerializer)
    def put(self, request: Request, project_id: UUID) -> Response:
        """Run the project afresh with this spec. Every verdict is kept."""
        project = supervised_project(request, project_id)
        actions.change_spec(project=project, spec=_given_spec(request))
        return project_reply(request, project_id)
