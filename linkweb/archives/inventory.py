"""Where each table goes. A test fails for a model that is in none of these lists."""

from collections.abc import Iterable
from typing import Any

from django.apps import apps
from django.db.models import Model, Q, QuerySet

from linkweb.archives.tables import table_of
from linkweb.datasets.models import Dataset
from linkweb.jobs.models import Job
from linkweb.projects.models import Project

OF_A_PROJECT = {
    "jobs.job": "",
    "datasets.dataset": "",
    "projects.project": "pk",
    "projects.input": "project",
    "projects.scoreupload": "project",
    "trail.event": "project",
    "workflow.setup": "project",
    "verdicts.verdict": "project",
    "runs.fit": "project",
    "runs.round": "project",
    "review.desksettings": "project",
    "review.queuedpair": "project",
    "review.knownpair": "project",
    "review.task": "project",
    "review.seenrecord": "project",
    "quality.audit": "project",
    "quality.assessment": "round__project",
    "batches.batch": "project",
    "experiments.experiment": "project",
    "experiments.trial": "experiment__project",
    "analyses.analysis": "project",
    "releases.release": "project",
    "releases.keysecret": "project",
    "erasures.erasure": "project",
}
"""These move with a project. Each has its path to it, and comes after those that it refers to."""

UNFINISHED = {"workflow.newsource", "batches.checkpoint", "batches.keptdraw"}
"""In a backup only. A project moves as it is, without a source to come or a batch's way back."""

MADE_AGAIN = {"review.lookup", "batches.searchindex"}
"""In a backup only. The installation that takes a project in works them out for itself."""

OF_THE_INSTALLATION = {
    "accounts.user",
    "accounts.user_groups",
    "accounts.user_user_permissions",
    "accounts.apitoken",
    "accounts.recoverycode",
    "otp_totp.totpdevice",
    "axes.accessattempt",
    "axes.accessattemptexpiration",
    "axes.accessfailurelog",
    "axes.accesslog",
    "projects.membership",
    "erasures.ledgerentry",
    "auth.group",
    "auth.group_permissions",
    "auth.permission",
    "contenttypes.contenttype",
}
"""In a backup only. Most of them let somebody in, which an archive must never do."""

PASSING = {
    "sessions.session",
    "jobs.workerpool",
    "jobs.deletionlock",
    "jobs.leftover",
    "runs.partitiontask",
    "runs.workerquery",
    "archives.transfer",
}
"""In neither: they mean something only to the processes that are running now."""


def every_model() -> list[type[Model]]:
    return [m for m in apps.get_models(include_auto_created=True) if not m._meta.proxy]


def rows_of_installation() -> list[QuerySet[Any]]:
    jobs = Job.objects.exclude(_works_on(_all(apps.get_model(table)) for table in PASSING))
    lasting = [model for model in every_model() if table_of(model) not in PASSING]
    return [jobs if model is Job else _all(model) for model in lasting]


def rows_of_project(project: Project) -> list[QuerySet[Any]]:
    used = {key for dataset in project.datasets for key in (dataset.pk, dataset.origin_id) if key}
    rows: list[QuerySet[Any]] = [Dataset.objects.filter(pk__in=used)]
    rows += [
        _all(apps.get_model(table)).filter(**{path: project.pk})
        for table, path in OF_A_PROJECT.items()
        if path
    ]
    return [Job.objects.filter(_works_on(rows)), *rows]


def _all(model: type[Model]) -> QuerySet[Any]:
    return model._base_manager.order_by()


def _works_on(tables: Iterable[QuerySet[Any]]) -> Q:
    subjects = [t for t in tables if t.model._meta.pk.get_internal_type() == "UUIDField"]
    return Q(*(Q(subject__in=rows.values("pk")) for rows in subjects), _connector=Q.OR)
