from typing import Any

from django.db import migrations


def name_sources(apps: Any, schema_editor: Any) -> None:
    """A deduplication had its one file on both sides."""
    for model in ("KnownPair", "QueuedPair", "Task"):
        pairs = apps.get_model("review", model).objects
        pairs.exclude(project__inputs__position=1).update(source_b="a")
    apps.get_model("review", "SeenRecord").objects.filter(file=1).update(source="b")
    tasks = apps.get_model("review", "Task").objects
    keys = list(tasks.values_list("pk", flat=True))
    for start in range(0, len(keys), 500):
        some = list(tasks.filter(pk__in=keys[start : start + 500]))
        for task in some:
            letters = task.source_a, task.source_b
            searched = letters[1 - task.records[0]["side"]]
            task.searched = {key: [searched, row] for key, row in task.searched.items()}
            for record in task.records:
                record["source"] = letters[record.pop("side")]
        tasks.bulk_update(some, ["records", "searched"])


class Migration(migrations.Migration):
    dependencies = [("review", "0005_sources")]

    operations = [migrations.RunPython(name_sources)]
