from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("review", "0004_audit_tasks"), ("verdicts", "0003_sources")]

    operations = [
        *(
            migrations.AddField(model, f"source_{x}", models.CharField(default=x, max_length=1))
            for model in ("knownpair", "queuedpair", "task")
            for x in "ab"
        ),
        migrations.AddField("seenrecord", "source", models.CharField(default="a", max_length=1)),
    ]
