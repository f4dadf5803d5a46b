from typing import Any

from django.db import migrations, models


def name_sources(apps: Any, schema_editor: Any) -> None:
    verdicts = apps.get_model("verdicts", "Verdict").objects
    verdicts.exclude(project__inputs__position=1).update(source_b="a")


class Migration(migrations.Migration):
    dependencies = [("verdicts", "0002_restoration"), ("projects", "0006_only_inputs")]

    operations = [
        migrations.AddField("verdict", "source_a", models.CharField(default="a", max_length=1)),
        migrations.AddField("verdict", "source_b", models.CharField(default="b", max_length=1)),
        migrations.RunPython(name_sources),
    ]
