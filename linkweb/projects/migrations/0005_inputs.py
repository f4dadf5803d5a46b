from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def list_datasets(apps: Any, schema_editor: Any) -> None:
    inputs = apps.get_model("projects", "Input").objects
    rows = apps.get_model("projects", "Project").objects.values_list("pk", "dataset_a", "dataset_b")
    for project, *datasets in rows:
        for position, dataset in enumerate(filter(None, datasets)):
            inputs.create(project_id=project, position=position, dataset_id=dataset)


class Migration(migrations.Migration):
    dependencies = [("projects", "0004_reader_role")]

    operations = [
        migrations.CreateModel(
            name="Input",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "position",
                    models.PositiveSmallIntegerField(help_text="0 for the source a, and so on."),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="inputs",
                        to="datasets.dataset",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="inputs",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
                "constraints": [
                    models.UniqueConstraint(fields=("project", "position"), name="one_dataset_each")
                ],
            },
        ),
        migrations.RunPython(list_datasets),
    ]
