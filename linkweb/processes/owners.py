"""Which projects a job's subject, or a folder of stored files, belongs to."""

from collections import defaultdict
from collections.abc import Collection
from uuid import UUID

from django.db.models import F

from linkweb.datasets.models import Dataset
from linkweb.review.models import Lookup
from linkweb.workflow.actions.deleting import models_under_project


def projects_of(keys: Collection[UUID]) -> defaultdict[UUID, set[UUID]]:
    """The projects of the rows with these keys. A dataset may have several, or none."""
    found = defaultdict[UUID, set[UUID]](set)
    paths = models_under_project()
    paths.append((Dataset, "inputs__project"))
    for model, path in paths:
        rows = model._base_manager.filter(pk__in=keys).annotate(owning_project=F(path))
        for key, project in rows.values_list("pk", "owning_project"):
            found[key] |= {project} - {None}
    for lookup in Lookup.objects.only("project") if set(keys) - set(found) else ():
        found[lookup.job_subject].add(lookup.project_id)
    return found
