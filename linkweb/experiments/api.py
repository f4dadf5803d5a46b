from typing import Any
from uuid import UUID

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from linkage_core.experiments import Design
from linkage_core.models.bayesian import PosteriorReport
from linkweb.common.downloads import CSV, FileView, table_attachment
from linkweb.common.openapi import returning, schema_of
from linkweb.common.rest import plain_response, valid
from linkweb.experiments import actions, queries
from linkweb.experiments.models import Experiment
from linkweb.jobs.models import Job
from linkweb.projects.queries import supervised_project
from linkweb.runs.queries import required_round
from linkweb.runs.replies import SEE_OTHER, reply
from linkweb.runs.worker_queries import ask


@extend_schema_field(schema_of(Design))
class DesignField(serializers.JSONField):
    pass


class ExperimentSerializer(serializers.Serializer[Any]):
    design = DesignField(help_text="As JSON text, if the request is multipart.")
    truth = serializers.FileField(
        required=False, help_text="Every match, as in links.csv. Without it the audit judges."
    )
    use_verdicts = serializers.BooleanField(
        default=False, help_text="Refit each trial with the review verdicts."
    )


class Experiments(APIView):
    @extend_schema(operation_id="experiments_list", responses=returning(list[queries.State]))
    def get(self, request: Request, project_id: UUID) -> Response:
        """The project's comparisons of methods, newest first."""
        experiments = supervised_project(request, project_id).experiments.all()
        return plain_response([queries.state_of(experiment) for experiment in experiments])

    @extend_schema(request=ExperimentSerializer, responses={201: schema_of(queries.State)})
    def post(self, request: Request, project_id: UUID) -> Response:
        """Start a comparison. Each fit is a job, and the project's own links do not change."""
        project = supervised_project(request, project_id)
        given = valid(ExperimentSerializer, request.data)
        experiment = actions.start_experiment(
            project=project,
            design=Design.from_dict(given["design"]),
            truth=given.get("truth"),
            use_verdicts=given["use_verdicts"],
        )
        return plain_response(queries.state_of(experiment), status.HTTP_201_CREATED)


def _experiment(request: Request, project_id: UUID, item_id: UUID) -> Experiment:
    return queries.find_experiment(supervised_project(request, project_id), item_id)


class OneExperiment(APIView):
    @extend_schema(responses=returning(queries.Report))
    def get(self, request: Request, project_id: UUID, item_id: UUID) -> Response:
        """Its progress, the ranking so far, and at the end the analyses of variance."""
        return plain_response(queries.report(_experiment(request, project_id, item_id)))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, project_id: UUID, item_id: UUID) -> Response:
        """Delete it, with its truth file."""
        actions.delete_experiment(experiment=_experiment(request, project_id, item_id))
        return Response(status=status.HTTP_204_NO_CONTENT)


class StopExperiment(APIView):
    @extend_schema(request=None, responses=returning(queries.State))
    def post(self, request: Request, project_id: UUID, item_id: UUID) -> Response:
        """Cancel the trials that have not ended."""
        experiment = _experiment(request, project_id, item_id)
        actions.stop_experiment(experiment=experiment)
        return plain_response(queries.state_of(experiment))


class RankingDownload(FileView):
    @extend_schema(responses=CSV)
    def get(self, request: Request, project_id: UUID, item_id: UUID) -> HttpResponseBase:
        """The ranking, with a column for each factor."""
        results = queries.report(_experiment(request, project_id, item_id)).results
        return table_attachment("ranking.csv", [results.table()])


def _posterior(request: Request, project_id: UUID, *, mode: bool) -> HttpResponseBase:
    round_ = required_round(supervised_project(request, project_id))
    question = queries.posterior_question(round_, mode=mode)
    return reply(ask(round_=round_, kind=Job.Kind.POSTERIOR, question=question))


class Posterior(APIView):
    @extend_schema(responses=returning(PosteriorReport) | SEE_OTHER)
    def get(self, request: Request, project_id: UUID) -> HttpResponseBase:
        """A Bayesian method's diagnostics, traces, number of matches and rates by block."""
        return _posterior(request, project_id, mode=False)


class ModeDownload(FileView):
    @extend_schema(responses={**CSV, **SEE_OTHER})
    def get(self, request: Request, project_id: UUID) -> HttpResponseBase:
        """The likeliest configuration of links."""
        return _posterior(request, project_id, mode=True)
