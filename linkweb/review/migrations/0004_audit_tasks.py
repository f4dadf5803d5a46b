from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0004_reader_role"),
        ("review", "0003_rule_reasons"),
    ]

    operations = [
        migrations.AddField(
            model_name="queuedpair",
            name="audit_task",
            field=models.PositiveIntegerField(help_text="Its number in the sample.", null=True),
        ),
        migrations.AddField(
            model_name="queuedpair",
            name="own_side",
            field=models.PositiveSmallIntegerField(
                default=0, help_text="That of the shared record."
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="audit_task",
            field=models.PositiveIntegerField(help_text="Its number in the sample.", null=True),
        ),
        migrations.AddField(
            model_name="task",
            name="own_side",
            field=models.PositiveSmallIntegerField(
                default=0, help_text="That of the shared record."
            ),
        ),
        migrations.AlterField(
            model_name="queuedpair",
            name="cause",
            field=models.CharField(
                blank=True,
                choices=[
                    ("disagreement", "The clerks disagree."),
                    ("unsure", "The clerk was unsure."),
                    ("one_to_one", "One of these records was also matched with another."),
                    ("transitivity", "A chain of matches joins records that were kept apart."),
                    ("rule_review", "A rule sends this link to review."),
                    (
                        "rule_rivals",
                        "The rules link one of these records with more than one other.",
                    ),
                    (
                        "rule_chain",
                        "The rules chain these records to records that must stay apart.",
                    ),
                    ("rule_verdict", "A verdict goes against a rule."),
                    ("unheeded", "A rule or another verdict goes against this verdict."),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="queuedpair",
            name="stage",
            field=models.CharField(
                choices=[
                    ("open", "For any clerk; replaced after every refit"),
                    ("second_look", "Its lone verdict is in doubt; asked before all others"),
                    ("double", "For a clerk who has not seen it"),
                    ("disputed", "For an adjudicator"),
                    ("referred", "For a supervisor"),
                ],
                default="open",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="task",
            name="cause",
            field=models.CharField(
                blank=True,
                choices=[
                    ("disagreement", "The clerks disagree."),
                    ("unsure", "The clerk was unsure."),
                    ("one_to_one", "One of these records was also matched with another."),
                    ("transitivity", "A chain of matches joins records that were kept apart."),
                    ("rule_review", "A rule sends this link to review."),
                    (
                        "rule_rivals",
                        "The rules link one of these records with more than one other.",
                    ),
                    (
                        "rule_chain",
                        "The rules chain these records to records that must stay apart.",
                    ),
                    ("rule_verdict", "A verdict goes against a rule."),
                    ("unheeded", "A rule or another verdict goes against this verdict."),
                ],
                max_length=16,
            ),
        ),
        migrations.AddIndex(
            model_name="queuedpair",
            index=models.Index(
                fields=["project", "audit_task"], name="review_queu_project_1fa397_idx"
            ),
        ),
    ]
