"""The web application inside the test's own process."""

import pandas as pd
from django.core.files.base import ContentFile
from django.utils.module_loading import autodiscover_modules
from rest_framework.test import APIClient

from linkage_core import ReviewRules, Spec
from linkweb.accounts.actions.people import add_user
from linkweb.celery import app
from linkweb.datasets.actions import upload_dataset
from linkweb.jobs.models import Job
from linkweb.projects.actions import set_member
from linkweb.quality.actions import stop_audit
from linkweb.runs.models import WorkerQuery
from linkweb.workflow.actions import create_project


def run_jobs(*kinds):
    """Do what the workers would, until no job is queued: of these kinds, or else of any."""
    autodiscover_modules("tasks")
    queued = Job.objects.filter(state=Job.State.QUEUED, kind__in=kinds or Job.Kind.values)
    while job := queued.order_by("attempt", "pk").first():
        app.tasks[job.kind].run(job.pk, job.attempt)


def answer_worker_queries():
    """Or, if none is waiting, make the refit that an export waits for."""
    asked = Job.objects.filter(state=Job.State.QUEUED, subject__in=WorkerQuery.objects.values("pk"))
    run_jobs(*asked.values_list("kind", flat=True) or ["refit"])


def person(name, project=None, role="clerk"):
    """A logged-in client, for pages and the API alike."""
    client = APIClient()
    client.user = add_user(username=name, password=None, creates_projects=project is None)
    client.force_login(client.user)
    if project:
        set_member(project=project, username=name, role=role)
    return client


def upload(client, table, name="people.csv"):
    file = ContentFile(table.to_csv(index=False).encode(), name)
    return upload_dataset(file=file, id_column=None, by=client.user)


def start_project(client, a, b=None, *, audited=False, **rules):
    """Unless `audited`, no audit pair is mixed into its queue."""
    project = create_project(
        name="Census",
        datasets=[upload(client, a, "a.csv"), *([] if b is None else [upload(client, b, "b.csv")])],
        spec=Spec(review=ReviewRules(**rules)),
        by=client.user,
    )
    if not audited:
        stop_audit(project=project)
    return project


def api(project, rest=""):
    return f"/api/v1/projects/{project.pk}/{rest}"


def lease(client, project):
    reply = client.post(api(project, "next/"))
    assert reply.status_code in (200, 204)
    return reply.json() if reply.status_code == 200 else None


def answer(client, task, verdict):
    return client.post(f"/api/v1/tasks/{task['id']}/verdict/", {"verdict": verdict})


def pair_table(ids):
    return pd.DataFrame(list(ids), columns=["id_a", "id_b"], dtype="str")


def ids(task):
    return task["record_a"]["id"], task["record_b"]["id"]
