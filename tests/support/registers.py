"""Registries of generated people, and their stored forms."""

import io

from linkage_core import Registry, link, synthetic
from linkage_core.linkage import storage
from linkage_core.linkage.search.index import write_index
from linkage_core.reading.record_store import RecordStore, write_records


def registry_of(*files, **options):
    return Registry.of(link(*files, **options), *files)


def sources_of(count, *, people=400, seed=0):
    """That many files, and their true pairs. Of several, none has duplicates."""
    records, truth = synthetic.one_file(
        people, repeated=0.7, most_copies=max(count, 2) + (count == 1), seed=seed
    )
    earlier = records["id"].map(truth["id_b"].value_counts()).fillna(0)
    return [records[earlier % count == at] for at in range(count)], truth


def stored_forms(registry):
    """Each file that a registry is stored as."""
    run = registry.run
    writers = {
        "fit": lambda file: storage.save_first_fit(run, file),
        "model": lambda file: storage.save_model(run.model, file),
        "tally": lambda file: storage.save_tally(run, file),
        "plan": lambda file: storage.save_plan(registry.plan, file),
        "entities": lambda file: storage.save_entities(registry.entities, file),
        "index": lambda file: write_index(run, registry.datasets, registry.fields, file),
    }
    files = {name: io.BytesIO() for name in [*writers, *range(len(registry.datasets))]}
    for name, write in writers.items():
        write(files[name])
    for at, dataset in enumerate(registry.datasets):
        write_records(dataset, files[at])
    return {name: io.BytesIO(file.getvalue()) for name, file in files.items()}


def stored_again(registry):
    """The registry as another process would open it."""
    files = stored_forms(registry)
    first = storage.load_first_fit(files["fit"], lambda: plan)
    plan = storage.load_plan(files["plan"], first)
    run = storage.load_refit(first, files["model"], files["tally"], registry.run.spec.review, None)
    datasets = tuple(RecordStore(files[at]).dataset() for at in range(len(registry.datasets)))
    entities = storage.load_entities(files["entities"])
    return Registry(run, datasets, plan.fields, registry.starts, entities)
