from typing import Any

from django.db import migrations, models


def freeze(apps: Any, editor: Any) -> None:
    """The samples so far are of pairs, which the estimator cannot use."""
    apps.get_model("quality", "Audit").objects.exclude(sample_file="").update(is_frozen=True)
    apps.get_model("quality", "Assessment").objects.update(is_frozen=True)


class Migration(migrations.Migration):
    dependencies = [
        ("quality", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="assessment",
            name="audit_file",
            field=models.CharField(
                blank=True, help_text="The weighted sample behind the figures.", max_length=255
            ),
        ),
        migrations.AddField(
            model_name="assessment",
            name="is_frozen",
            field=models.BooleanField(default=False, help_text="The figures are release 0.1.0’s."),
        ),
        migrations.AddField(
            model_name="audit",
            name="is_frozen",
            field=models.BooleanField(
                default=False,
                help_text="A sample of pairs from release 0.1.0. No new estimate uses it.",
            ),
        ),
        migrations.AddField(
            model_name="audit",
            name="last_verdict",
            field=models.BigIntegerField(default=0, help_text="The newest key at the draw."),
        ),
        migrations.AlterField(
            model_name="audit",
            name="size",
            field=models.PositiveIntegerField(help_text="In tasks. 0 for a draw that was dropped."),
        ),
        migrations.RunPython(freeze, migrations.RunPython.noop),
    ]
