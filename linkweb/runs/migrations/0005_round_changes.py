from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0004_entities"),
    ]

    operations = [
        migrations.AddField(
            model_name="round",
            name="entity_changes_file",
            field=models.CharField(
                blank=True, help_text="The same for its entities.", max_length=255
            ),
        ),
        migrations.AddField(
            model_name="round",
            name="link_changes_file",
            field=models.CharField(
                blank=True, help_text="How its links differ from that file's.", max_length=255
            ),
        ),
    ]
