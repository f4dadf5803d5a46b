from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("releases", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="release",
            name="audit_verdicts_file",
            field=models.CharField(blank=True, max_length=255),
        ),
    ]
