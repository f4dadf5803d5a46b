"""Short cuts for tests of the desk and the team."""

import io

import pandas as pd
from django.core.files.base import ContentFile
from django.utils import timezone

from linkweb.review.queries.lookups import locate, pair_table
from tests.support.web import api, lease


def call(client, task, action, **body):
    return client.post(f"/api/v1/tasks/{task['id']}/{action}/", body, format="json")


def set_desk(client, project, **settings):
    assert client.patch(api(project, "desk/"), settings, format="json").status_code == 200


def send_pairs(client, project, path, table, **fields):
    file = ContentFile(table.to_csv(index=False).encode(), "earlier.csv")
    return client.post(api(project, path), {"file": file, **fields})


def links(client, project):
    """How each link was decided."""
    table = pd.read_csv(io.BytesIO(client.get(api(project, "links.csv")).getvalue()))
    return table.set_index(["id_a", "id_b"])["decision"].to_dict()


def ask_about(client, project, id_a, id_b, purpose="review"):
    """Make this pair the only one waiting for clerks, and lease it."""
    project.refresh_from_db()
    [pair] = locate(project, pair_table([(id_a, id_b)])).to_dict("records")
    project.ending = ""
    project.save()
    project.tasks.update(expires_at=timezone.now())
    project.queue.exclude(stage="disputed").delete()
    project.queue.create(rank=1, purpose=purpose, **pair)
    return lease(client, project)
