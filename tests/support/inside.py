"""Steps for `Home.run`."""

from django.apps import apps
from rest_framework.test import APIClient

from linkweb.accounts.actions.tokens import issue_token
from linkweb.archives.inventory import PASSING
from linkweb.projects.models import Project
from linkweb.storage.holdings import pointed_to
from tests.support import furnishing
from tests.support.web import person, run_jobs


def furnish(password):
    """Returns the project's key, and the token of its supervisor, lead."""
    lead = person("lead")
    project = furnishing.furnish(lead)
    lead.user.set_password(password)
    lead.user.save()
    return str(project.pk), issue_token(user=lead.user)


def everything(key, token):
    """What the project gives, and every row of ours and of the logins but the trail's."""
    client = APIClient(headers={"Authorization": f"Token {token}"})
    found = {"results": furnishing.results(client, Project.objects.get(pk=key))}
    for model in apps.get_models():
        if model._meta.label_lower not in {*PASSING, "trail.event"}:
            found[model._meta.label_lower] = [
                {name: bytes(v) if isinstance(v, memoryview) else v for name, v in row.items()}
                for row in model.objects.order_by("pk").values()
            ]
    return found


def logs_in(password):
    return (
        APIClient().post("/login/", {"username": "lead", "password": password}).status_code == 302
    )


def work(key, name):
    """A new clerk answers until a refit is due, and it is done. Returns the files let go of."""
    project, before = Project.objects.get(pk=key), pointed_to()
    rounds, clerk = project.rounds.count(), person(name, project)
    while project.rounds.count() == rounds:
        assert furnishing.review(clerk, project, 1)
        run_jobs()
    return before - pointed_to()
