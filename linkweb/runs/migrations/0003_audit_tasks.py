from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0002_plain_names"),
    ]

    operations = [
        migrations.AddField(
            model_name="round",
            name="review_limit",
            field=models.PositiveBigIntegerField(
                help_text="Under a total budget, the tasks that leave the audit its reserve.",
                null=True,
            ),
        ),
    ]
