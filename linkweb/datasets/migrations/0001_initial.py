import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Dataset",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                (
                    "upload",
                    models.CharField(
                        help_text="The stored file, as it was uploaded.", max_length=255
                    ),
                ),
                ("sha256", models.CharField(max_length=64)),
                (
                    "settings",
                    models.JSONField(default=dict, help_text="How it was last asked to be read."),
                ),
                (
                    "records",
                    models.CharField(
                        blank=True, help_text="The stored values, as read.", max_length=255
                    ),
                ),
                (
                    "read_with",
                    models.JSONField(default=dict, help_text="The settings that gave the records."),
                ),
                (
                    "profile",
                    models.JSONField(
                        help_text="Its first records, and each column's values.", null=True
                    ),
                ),
                ("id_column", models.TextField(blank=True, help_text="Blank for row numbers.")),
                ("rows", models.PositiveBigIntegerField(null=True)),
                ("columns", models.JSONField(default=list)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="jobs.job"
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="datasets",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
    ]
