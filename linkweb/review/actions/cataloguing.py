"""The files from which the desk answers."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import partial

import msgspec
from django.conf import settings

from linkage_core import Run
from linkage_core.cleaning import Field
from linkage_core.reading import Dataset, read_datasets
from linkage_core.review.catalogue import FORMAT, write_catalogue
from linkage_core.review.contenders import write_contenders
from linkage_core.spec import FieldSpec
from linkweb.datasets.queries import load_dataset
from linkweb.jobs.runner import Publish
from linkweb.projects.models import Project
from linkweb.review.models import Lookup
from linkweb.storage.files import discard, store


def store_catalogue(
    project: Project,
    datasets: Sequence[Dataset],
    fields: Sequence[FieldSpec],
    cleaned: Mapping[str, Field] | None = None,
) -> str:
    is_far = settings.FILES_ARE_REMOTE
    write = partial(write_catalogue, datasets, fields, cleaned=cleaned, in_blocks=is_far)
    return store(f"projects/{project.pk}/catalogues", ".bin", write)


def draft_lookup(project: Project, run: Run, catalogue: str) -> Publish:
    inputs = [FORMAT, [dataset.records for dataset in project.datasets], run.spec.fields]
    made_from = hashlib.sha256(msgspec.json.encode(inputs)).hexdigest()
    write = partial(write_contenders, run)
    files = {"contenders": store(f"projects/{project.pk}/contenders", ".bin", write)}
    if catalogue:
        files["catalogue"] = catalogue
    elif not Lookup.objects.filter(project=project, made_from=made_from).exists():
        datasets = read_datasets([*map(load_dataset, project.datasets)], run.spec)
        files["catalogue"] = store_catalogue(project, datasets, run.spec.fields)

    def publish() -> None:
        if old := Lookup.objects.filter(project=project).first():
            for name in files:
                discard(getattr(old, name))
        Lookup.objects.update_or_create(project=project, defaults=files | {"made_from": made_from})

    return publish
