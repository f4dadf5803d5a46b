"""The files from which the desk answers."""

import hashlib
from collections.abc import Mapping
from functools import partial

import msgspec
from django.conf import settings

from linkage_core import Run
from linkage_core.cleaning import Field
from linkage_core.reading import read_datasets
from linkage_core.review import catalogue
from linkage_core.review.contenders import write_contenders
from linkweb.datasets.queries import load_dataset
from linkweb.files import discard, store
from linkweb.jobs.runner import Publish
from linkweb.projects.models import Project
from linkweb.review.models import Lookup

Fields = Mapping[str, Field]


def draft_lookup(project: Project, run: Run, cleaned: Fields | None) -> Publish:
    folder, fields = f"projects/{project.pk}", run.spec.fields
    inputs = [catalogue.FORMAT, [dataset.records for dataset in project.datasets], fields]
    made_from = hashlib.sha256(msgspec.json.encode(inputs)).hexdigest()
    files = {"contenders": store(f"{folder}/contenders", ".bin", partial(write_contenders, run))}
    if not Lookup.objects.filter(project=project, made_from=made_from).exists():
        write = partial(
            catalogue.write_catalogue,
            read_datasets([*map(load_dataset, project.datasets)], run.spec),
            fields,
            cleaned=cleaned,
            in_blocks=settings.FILES_ARE_REMOTE,
        )
        files["catalogue"] = store(f"{folder}/catalogues", ".bin", write)

    def publish() -> None:
        if old := Lookup.objects.filter(project=project).first():
            for name in files:
                discard(getattr(old, name))
        Lookup.objects.update_or_create(project=project, defaults=files | {"made_from": made_from})

    return publish
