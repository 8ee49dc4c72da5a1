import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("matching", "0010_populate_search_verdicts"),
    ]

    operations = [
        migrations.AddField(
            model_name="arrival",
            name="case",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="matching.case"
            ),
        ),
        migrations.AddField(
            model_name="arrival",
            name="evidence",
            field=models.CharField(
                choices=[("radiograph", "Radiograph"), ("chart", "Chart")], default="radiograph", max_length=10
            ),
        ),
        migrations.AddField(
            model_name="search",
            name="failed_analyses",
            field=models.PositiveIntegerField(default=0, help_text="Of the unanalysed, AM and PM together."),
        ),
        migrations.AddField(
            model_name="search",
            name="repeat_of",
            field=models.OneToOneField(
                help_text="The incomplete search that it repeats.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="repeat",
                to="matching.search",
            ),
        ),
        migrations.AlterField(
            model_name="arrival",
            name="subject",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="matching.subject"
            ),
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
                    ("incomplete", "Incomplete, no verdict"),
                    ("weak", "No credible candidate"),
                    ("nothing_comparable", "Nothing comparable on file"),
                    ("uncalibrated", "Ranked, without a verdict"),
                    ("unsearchable", "Nothing to search with"),
                    ("withdrawn", "Withdrawn"),
                ],
                max_length=20,
            ),
        ),
        migrations.AddConstraint(
            model_name="arrival",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("case__isnull", False), ("subject", None)),
                    models.Q(("case", None), ("subject__isnull", False)),
                    _connector="OR",
                ),
                name="arrival_has_one_owner",
            ),
        ),
    ]
