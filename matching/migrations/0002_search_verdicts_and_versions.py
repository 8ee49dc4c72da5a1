from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("matching", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="candidate",
            name="in_verdict",
            field=models.BooleanField(default=False, help_text="The search's verdict is about this subject."),
        ),
        migrations.AddField(
            model_name="candidate",
            name="modalities",
            field=models.JSONField(default=dict, help_text="For each that lists it: rank, score, chance, in_verdict."),
        ),
        migrations.AddField(
            model_name="search",
            name="scoring_version",
            field=models.CharField(blank=True, help_text="Empty if it was not recorded.", max_length=100),
        ),
        migrations.AddField(
            model_name="search",
            name="threshold",
            field=models.FloatField(help_text="The largest chance of a credible candidate.", null=True),
        ),
        migrations.AlterField(
            model_name="search",
            name="engine_version",
            field=models.CharField(blank=True, help_text="The feature version.", max_length=100),
        ),
        migrations.AlterField(
            model_name="search",
            name="verdict",
            field=models.CharField(
                blank=True,
                choices=[
                    ("credible", "Credible candidate"),
                    ("ambiguous", "Several close candidates"),
                    ("copy", "Copy of an AM image"),
                    ("conflict", "Teeth and angiogram disagree"),
                    ("weak", "No credible candidate"),
                    ("nothing_comparable", "Nothing comparable on file"),
                    ("uncalibrated", "Ranked, without a verdict"),
                    ("unsearchable", "Nothing to search with"),
                    ("withdrawn", "Withdrawn"),
                ],
                max_length=20,
            ),
        ),
    ]
