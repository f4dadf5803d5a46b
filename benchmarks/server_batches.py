"""What batches cost a running worker beside its first fit, in CPU seconds, by stage.

    python benchmarks/server_batches.py A.csv B.csv

This process does the workers' jobs, with one thread and a data folder of its own. The last rows of
B are held back and sent as batches.
"""

import argparse
import os
import tempfile
import time
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from linkage_core.reading.dataset import read_table
from linkweb.cli.starting import start_django

FEW, MANY = 10, 10_000
STAGES = {
    "opening": "linkweb.batches.work open_project",
    "core": "linkage_core.linkage.registry Registry.preview Registry.apply",
    "dataset": "linkweb.batches.revising draft_revised",
    "fit": "linkweb.batches.revising draft_fit",
    "catalogue": "linkweb.batches.revising store_catalogue",
    "round": "linkweb.workflow.work draft_round draft_entities",
    "queue": "linkweb.workflow.work draft_queue",
    "audit": "linkweb.workflow.work draft_draws draft_audit",
}

spent: Counter[str] = Counter()


def watch(stage: str, owner: Any, name: str) -> None:
    function = getattr(owner, name)

    def timed(*arguments: Any, **options: Any) -> Any:
        start, result = time.process_time(), function(*arguments, **options)
        spent[stage] += time.process_time() - start  # type: ignore[assignment]
        return result

    setattr(owner, name, timed)


def work(what: str, kind: str) -> None:
    from linkweb.celery import app
    from linkweb.jobs.models import Job

    spent.clear()
    start = time.process_time()
    while job := Job.objects.filter(state=Job.State.QUEUED, kind=kind).order_by("pk").first():
        app.tasks[kind].run(job.pk, job.attempt)
        job.refresh_from_db()
        assert not job.error, job.error
    stages = ", ".join(f"{stage} {spent[stage]:.2f}" for stage in STAGES if kind == "batch")
    print(f"{what}: {time.process_time() - start:.2f}  {stages}", flush=True)


def measure(a: pd.DataFrame, b: pd.DataFrame) -> None:
    from django.core.files.base import ContentFile
    from django.utils.module_loading import autodiscover_modules

    from linkage_core import Spec
    from linkage_core.linkage.batches.admitting import BatchOptions
    from linkweb.accounts.actions.people import add_user
    from linkweb.batches.actions import send_batch
    from linkweb.datasets.actions import upload_dataset
    from linkweb.workflow.actions import create_project

    def file_of(table: pd.DataFrame) -> Any:
        return ContentFile(table.to_csv(index=False).encode(), "people.csv")

    autodiscover_modules("tasks")
    for stage, place in STAGES.items():
        module, *names = place.split()
        for owner, _, name in (each.rpartition(".") for each in names):
            found = import_module(module)
            watch(stage, getattr(found, owner) if owner else found, name)
    user, stored = add_user(username="lead", password=None), len(b) - MANY - 2 * FEW
    datasets = [upload_dataset(file=file_of(x), id_column=None, by=user) for x in (a, b[:stored])]
    project = create_project(name="Batches", datasets=datasets, spec=Spec(), by=user)
    work("Reading the files", "read")
    work("The first fit", "fit")
    corrected = b[:FEW].assign(**{b.columns[2]: b[b.columns[2]][FEW : 2 * FEW].array})
    batches: list[tuple[str, pd.DataFrame, Any]] = [
        (f"The worker's first batch, {FEW} new", b[stored:][:FEW], "add"),
        (f"{FEW} new", b[stored + FEW :][:FEW], "add"),
        (f"{FEW} corrected", corrected, "update"),
        (f"{FEW} deleted", b[FEW : 2 * FEW], "delete"),
        (f"{MANY:,} new", b[-MANY:], "add"),
        (f"A whole extract with {FEW} deleted", pd.concat([corrected, b[3 * FEW :]]), "replace"),
    ]
    for what, table, mode in batches:
        options = BatchOptions(mode=mode)
        send_batch(project=project, file=file_of(table), to="b", options=options, by=user)
        work(what, "batch")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs=2, type=Path)
    a, b = map(read_table, parser.parse_args().files)
    with tempfile.TemporaryDirectory() as home:
        for service in ("DATABASE_URL", "CELERY_BROKER_URL", "LINKCLERK_S3_URL"):
            os.environ.pop(service, None)
        os.environ.update(LINKCLERK_HOME=home, DJANGO_SETTINGS_MODULE="linkweb.settings")
        os.environ.update(LINKCLERK_THREADS="1")
        start_django()
        measure(a, b)


if __name__ == "__main__":
    main()
