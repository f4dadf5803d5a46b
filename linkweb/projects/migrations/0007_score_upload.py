import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0006_only_inputs"),
    ]

    operations = [
        migrations.CreateModel(
            name="ScoreUpload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("sha256", models.CharField(max_length=64)),
                (
                    "upload",
                    models.CharField(
                        blank=True,
                        help_text="The file as sent. An erasure deletes it.",
                        max_length=255,
                    ),
                ),
                ("settings", models.JSONField()),
                (
                    "is_read",
                    models.BooleanField(
                        default=False, help_text="Whether the latest fit has its pairs."
                    ),
                ),
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="score_upload",
                        to="projects.project",
                    ),
                ),
            ],
        ),
    ]
