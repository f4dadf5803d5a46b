import hashlib
from typing import Any

from django.db import migrations, models

import linkweb.datasets.models


def name_lineages(apps: Any, schema_editor: Any) -> None:
    """Worked out from the upload, so that its earlier backups and archives get the same one."""
    datasets = apps.get_model("datasets", "Dataset").objects.using(schema_editor.connection.alias)
    for dataset in datasets.select_related("origin"):
        upload = dataset.origin or dataset
        lineage = hashlib.sha256(f"{upload.pk} {upload.sha256}".encode()).hexdigest()
        datasets.filter(pk=dataset.pk).update(lineage=lineage)


class Migration(migrations.Migration):
    dependencies = [("datasets", "0003_changing_records")]

    operations = [
        migrations.AddField(
            model_name="dataset",
            name="lineage",
            field=models.CharField(
                default=linkweb.datasets.models.new_lineage,
                help_text="A secret that an upload shares with all that batches and moves make of it.",
                max_length=64,
            ),
        ),
        migrations.RunPython(name_lineages, migrations.RunPython.noop),
    ]
