from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("projects", "0005_inputs")]

    operations = [
        migrations.RemoveField(model_name="project", name="dataset_a"),
        migrations.RemoveField(model_name="project", name="dataset_b"),
    ]
