"""Each export as a stream of tables."""

from collections.abc import Callable, Iterable

import pandas as pd
from django.http import Http404

from linkage_core import Spec, exporting
from linkweb.datasets.queries import load_dataset
from linkweb.projects.models import Project
from linkweb.runs.models import Round
from linkweb.runs.queries import link_batches
from linkweb.verdicts.queries import verdicts_in_force

Tables = Iterable[pd.DataFrame]


def links(round_: Round) -> Tables:
    return (batch.drop(columns=["row_a", "row_b"]) for batch in link_batches(round_))


def records(round_: Round) -> Tables:
    a, *b = map(load_dataset, round_.project.datasets)
    every_link = pd.concat(link_batches(round_))
    if b:
        return exporting.joined_records(a, b[0], every_link)
    return exporting.clustered_records(a, every_link)


def deduplicated(round_: Round) -> Tables:
    if round_.project.dataset_b:
        raise Http404("Only a deduplication has this export.")
    dataset = load_dataset(round_.project.dataset_a)
    return exporting.unique_records(dataset, pd.concat(link_batches(round_)))


def verdicts(round_: Round) -> Tables:
    return [verdicts_in_force(round_.project)]


def spec_text(round_: Round) -> str:
    spec = Spec.from_dict(round_.fit.spec | {"review": round_.rules})
    return with_file_settings(spec, round_.project).to_toml()


def with_file_settings(spec: Spec, project: Project) -> Spec:
    """With what the command line needs in order to read the files as the project did."""
    values = spec.to_dict()
    for key, dataset in zip(("file_a", "file_b"), project.datasets, strict=False):
        values[key] = dataset.read_with | values.get(key, {})
    return Spec.from_dict(values)


TABLES: dict[str, Callable[[Round], Tables]] = {
    export.__name__: export for export in (links, records, deduplicated, verdicts)
}
