"""What the worker does to freeze a release."""

from collections.abc import Iterable
from functools import partial
from importlib.metadata import version
from operator import methodcaller
from uuid import UUID

import msgspec
import pandas as pd

from linkage_core import Dataset, InputError, Run
from linkage_core.base.progress import Progress
from linkage_core.explaining.methods_paragraph import methods_paragraph
from linkage_core.explaining.report import build_report
from linkage_core.exporting.formats import parquet_chunks
from linkage_core.exporting.records import CHUNK_ROWS
from linkage_core.quality.assessment import Quality
from linkage_core.reading.pair_names import (
    with_sources,
    without_implied,
)
from linkage_core.reading.sources import LETTERS
from linkweb.common.values import plain
from linkweb.datasets.queries import mapped_dataset
from linkweb.exports.actions import awaited_round
from linkweb.exports.queries import spec_text
from linkweb.jobs import watching
from linkweb.jobs.models import Job
from linkweb.jobs.runner import NotYet, Publish
from linkweb.quality.queries import audit_table, judged_sample
from linkweb.quality.sample import pairs_in, sorted_verdicts
from linkweb.releases.contents import BlockingPass, Column, Contents, File
from linkweb.releases.models import Release
from linkweb.releases.open_points import open_points
from linkweb.runs.loading import link_batches, round_entities, round_run
from linkweb.runs.models import Round
from linkweb.runs.queries import required_round
from linkweb.storage.files import store
from linkweb.verdicts.queries import REAL_WORK, agreement


def freeze(release_id: UUID, progress: Progress) -> Publish:
    own = Release.objects.filter(pk=release_id, contents__isnull=True)
    if (release := own.first()) is None:
        raise InputError("The release has been deleted.")
    round_ = _round_to_freeze(release, progress)
    project = round_.project
    audit, still_open = audit_table(round_), open_points(round_)
    verdicts = sorted_verdicts(project, round_.last_verdict)
    progress("Loading", 0.1)
    run, datasets = round_run(round_), [mapped_dataset(each) for each in project.datasets]
    if required_round(project).fit_id != round_.fit_id:
        raise NotYet("Waiting for a batch to be added")
    progress("Working out the report", 0.3)
    contents = plain(_contents(release, round_, run, datasets, audit))
    # A release cannot be mended later, so it must be known to open.
    msgspec.convert(contents, Contents)
    progress("Writing the files", 0.8)
    tables: dict[str, Iterable[pd.DataFrame]] = {
        "links_file": link_batches(round_),
        "verdicts_file": [verdicts.review],
        # The links of a frozen round follow no audit verdict.
        "audit_verdicts_file": [
            verdicts.audit[:0] if round_.assessment.is_frozen else verdicts.audit
        ],
        "audit_file": [audit],
        "entities_file": round_entities(round_).tables(CHUNK_ROWS),
    }
    files = {}
    for column, parts in tables.items():
        chunks = parquet_chunks(without_implied(part, len(datasets)) for part in parts)
        files[column] = store(release.folder, ".parquet", methodcaller("writelines", chunks))
    spec = spec_text(round_)
    return partial(own.update, contents=contents, spec=spec, still_open=still_open, **files)


def _round_to_freeze(release: Release, progress: Progress) -> Round:
    """A refit that was under way at the signing may bring new rules, so it is awaited too."""
    earlier = Job.objects.filter(
        subject=release.project_id, kind=Job.Kind.REFIT, created_at__lte=release.created_at
    )
    while refit := earlier.filter(state__in=Job.ACTIVE).first():
        progress("Waiting for the refit", 0)
        watching.await_end(refit, 1)
    round_ = awaited_round(project=release.project, purposes=REAL_WORK, progress=progress)
    round_.project.refresh_from_db()
    return round_


def _contents(
    release: Release, round_: Round, run: Run, datasets: list[Dataset], audit: pd.DataFrame
) -> Contents:
    project, software = round_.project, f"linkclerk {version('linkclerk')}"
    chosen = []
    for column in msgspec.convert(release.columns, list[Column]):
        source = LETTERS.index(column.source)
        chosen.append((source, column.name, datasets[source].values[column.name]))
    labels = [source.label for source in project.sources]
    stored = msgspec.convert(round_.assessment.quality, Quality)
    report = build_report(run, judged_sample(round_), labels, chosen, quality=stored)
    agreed = agreement(project)
    return Contents(
        project=project.name,
        round=round_.number,
        software=software,
        seed=project.seed,
        files=[
            File(source.label, "" if each.batch_starts else each.sha256, each.bad_rows)
            for source, each in zip(project.sources, project.datasets, strict=True)
        ],
        passes=msgspec.convert(round_.summary["passes"], list[BlockingPass]),
        review_verdicts=int(run.tally.given),
        audit_verdicts=len(pairs_in(with_sources(audit.dropna(subset="verdict"), len(datasets)))),
        audit_tasks=round_.assessment.quality.get("tasks"),
        double_reviewed=agreed.pairs,
        clerks_agreed=agreed.share if agreed.pairs else None,
        methods=methods_paragraph(run, report, software),
        report=report,
    )
