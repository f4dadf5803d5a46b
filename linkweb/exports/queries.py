"""Each export as a stream of tables."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd
from django.http import Http404, QueryDict

from linkage_core import Spec, exporting
from linkage_core.exporting.best_records import best_records as choose_best
from linkage_core.exporting.formats import STREAMED
from linkage_core.exporting.records import CHUNK_ROWS
from linkage_core.linkage.refits import ROWS
from linkage_core.reading import read_datasets
from linkage_core.reading.pair_names import NAME, without_implied
from linkage_core.spec import FileSpec
from linkweb.datasets.queries import mapped_dataset
from linkweb.exports.serializers import BestRuleSerializer
from linkweb.projects.models import Project
from linkweb.quality.sample import sorted_verdicts
from linkweb.review.queries.queue import waiting_pairs
from linkweb.runs.loading import link_batches, load_links, load_run, round_entities, round_run
from linkweb.runs.models import Round
from linkweb.runs.queries import round_datasets
from linkweb.verdicts.queries import REAL_WORK, newest_verdict

Tables = Iterable[pd.DataFrame]


def links(round_: Round) -> Tables:
    return (batch.drop(columns=["row_a", "row_b"]) for batch in link_batches(round_))


def entities(round_: Round) -> Tables:
    return round_entities(round_).tables(CHUNK_ROWS)


def records(round_: Round) -> Tables:
    project = round_.project
    datasets = [mapped_dataset(dataset) for dataset in round_datasets(round_)]
    if project.has_many_sources:
        return exporting.stacked_records(datasets, load_links(round_, ROWS))
    if project.is_deduplication:
        return exporting.clustered_records(
            datasets[0], load_links(round_, ROWS), project.datasets[0].batch_starts
        )
    return exporting.joined_records(datasets[0], datasets[1], link_batches(round_))


def record_columns(round_: Round) -> tuple[list[str], list[str]]:
    """The columns of `records`: those about the links, and those with the records' own values."""
    project = round_.project
    if project.has_many_sources:
        about = ["cluster", "cluster_size", "source", "id"]
        headers = dict.fromkeys(name for dataset in project.datasets for name in dataset.columns)
        return about, [f"own_{name}" if name in about else name for name in headers]
    if project.is_deduplication:
        dataset, about = project.datasets[0], ["cluster", "cluster_size"]
        values = [f"a_{name}" if name in about else name for name in dataset.columns]
        ids = [f"a_{dataset.id_column}" if dataset.id_column in about else dataset.id_column]
        return [*about, *filter(None, ids)], [name for name in values if name not in ids]
    about = ["id_a", "id_b", "probability", "decision"]
    return about + ["rule"] * bool(round_.completed_spec.rules), [
        f"{source.key}_{name}"
        for source in project.sources
        for name in source.dataset.columns
        if name != source.dataset.id_column
    ]


def deduplicated(round_: Round) -> Tables:
    dataset = round_datasets(round_)[0]
    return exporting.unique_records(
        mapped_dataset(dataset), load_links(round_, ROWS), dataset.batch_starts
    )


def best_records(round_: Round, **rule: Any) -> Tables:
    run = load_run(round_.fit)
    datasets = read_datasets([*map(mapped_dataset, round_datasets(round_))], run.spec)
    return choose_best(run, datasets, round_entities(round_), **rule)


def verdicts(round_: Round) -> Tables:
    return [without_implied(sorted_verdicts(round_.project).review, len(round_.project.datasets))]


def audit_verdicts(round_: Round) -> Tables:
    return [without_implied(sorted_verdicts(round_.project).audit, len(round_.project.datasets))]


def splink_labels(round_: Round) -> Tables:
    id_column = round_.project.datasets[0].id_column or "unique_id"
    return [exporting.splink_labels(round_run(round_), id_column)]


def differences(round_: Round) -> Tables:
    return [round_run(round_).differences()]


def waiting(round_: Round) -> Tables:
    columns = [*NAME, "waits_for", "cause"]
    rows = [(*p.name, p.waits_for, p.cause) for p in waiting_pairs(round_.project)]
    table = pd.DataFrame(rows, columns=columns, dtype="str")
    return [without_implied(table, len(round_.project.datasets))]


def spec_text(round_: Round) -> str:
    spec = round_.completed_spec
    return with_file_settings(spec, round_.project).to_toml()


def with_file_settings(spec: Spec, project: Project) -> Spec:
    """Add to the spec the settings with which the project read its files."""
    files = [
        FileSpec.from_dict(dataset.read_with | spec.file(source).to_dict())
        for source, dataset in enumerate(project.datasets)
    ]
    return spec.with_files(files)


TABLES: dict[str, Callable[..., Tables]] = {
    export.__name__.replace("_", "-"): export
    for export in (
        links,
        entities,
        best_records,
        records,
        deduplicated,
        verdicts,
        audit_verdicts,
        waiting,
        splink_labels,
        differences,
    )
}
VERDICTS = ("verdicts", "audit-verdicts")


def awaited_purposes(table: str) -> list[str]:
    """The purposes of the verdicts that a refit must take in before this table is written."""
    return [] if table in VERDICTS else [*REAL_WORK]


def is_streamed(table: str, suffix: str) -> bool:
    """Whether the web process sends it as it reads it. A worker writes the others."""
    return table in ("links", *VERDICTS, "waiting") and suffix in STREAMED


def question_for(
    project: Project, table: str, suffix: str, columns: list[str], parameters: QueryDict
) -> dict[str, Any]:
    """The question for the worker. For the table of verdicts it changes with each verdict."""
    if table not in TABLES or suffix not in exporting.FORMATS:
        raise Http404("There is no such export.")
    if table == "deduplicated" and not project.is_deduplication:
        raise Http404("Only a deduplication has this export.")
    if table == "differences" and not project.has_imported_links:
        raise Http404("Only a project with another tool’s links has this export.")
    up_to = newest_verdict(project) if table in (*VERDICTS, "waiting") else None
    given = BestRuleSerializer(data=parameters)
    is_ruled = table == "best-records" and given.is_valid(raise_exception=True)
    rule = dict(given.validated_data) if is_ruled else {}
    return {"table": table, "suffix": suffix, "up_to": up_to, "columns": columns, "rule": rule}


def expected_rows(round_: Round, table: str) -> int:
    """A rough count of the table's rows, for the progress bar."""
    records = [dataset.rows or 0 for dataset in round_.project.datasets]
    links: int = round_.summary["links"]
    if table == "records" and round_.project.has_many_sources:
        return sum(records)
    return links if table == "links" else max(*records, sum(records) - links)
