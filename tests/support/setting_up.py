"""The guided set-up, as a supervisor fills it in."""

from tests.support.prefilled import Prefilled
from tests.support.web import api, run_jobs


def step(client, project, name, **changes):
    """Send a step as it is prefilled, but for the changes. None clears a tick."""
    url = f"/projects/{project.pk}/setup/{name}/"
    client.get(url)
    run_jobs()
    values = Prefilled(client.get(url).text).values
    values |= {key.replace("__", "-"): value for key, value in changes.items()}
    return client.post(url, {key: value for key, value in values.items() if value is not None})


def preview(client, project):
    client.get(api(project, "setup/"))
    run_jobs()
    return client.get(api(project, "setup/")).json()["preview"]
