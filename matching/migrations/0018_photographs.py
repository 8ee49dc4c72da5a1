"""Add photographs, and queue their extraction for each incident that already holds some as exhibits."""

from typing import Any

from django.db import migrations, models

KIND = "extract_photographs"


def queue_backfills(apps: Any, schema_editor: Any) -> None:
    exhibits = apps.get_model("matching", "Exhibit").objects.filter(kind="photograph")
    owners = exhibits.values_list("subject__incident", "case__incident").order_by().distinct()
    for incident_id in {am_incident_id or pm_incident_id for am_incident_id, pm_incident_id in owners}:
        apps.get_model("matching", "Job").objects.create(incident_id=incident_id, kind=KIND, queue="bulk")


def delete_backfills(apps: Any, schema_editor: Any) -> None:
    apps.get_model("matching", "Job").objects.filter(kind=KIND).delete()


class Migration(migrations.Migration):
    dependencies = [
        ("matching", "0017_user_preferences"),
    ]

    operations = [
        migrations.AddField(
            model_name="radiograph",
            name="caption",
            field=models.CharField(blank=True, db_default="", help_text="What a photograph shows.", max_length=200),
        ),
        migrations.AddField(
            model_name="radiograph",
            name="is_photograph",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AlterField(
            model_name="job",
            name="kind",
            field=models.CharField(
                choices=[
                    ("analyse_radiograph", "Analysing a radiograph"),
                    ("import_batch", "Importing"),
                    ("search_case", "The search"),
                    ("reconcile_cases", "Searching the incident's cases"),
                    ("reconcile_charts", "Searching the incident's charts"),
                    ("find_overlaps", "Looking for cases that overlap"),
                    ("find_duplicates", "Looking for duplicate subjects"),
                    ("process_arrivals", "Searching with new records"),
                    ("refit_lbp_model", "Refitting the angiography LBP model"),
                    ("purge_erasure", "Erasing"),
                    ("repair_planar_tiffs", "Checking stored TIFF images"),
                    ("extract_photographs", "Preparing stored photographs"),
                ],
                max_length=40,
            ),
        ),
        migrations.RunPython(queue_backfills, delete_backfills),
    ]
