"""Queue the repair of planar 16-bit TIFFs for each incident that already has radiographs."""

from typing import Any

from django.db import migrations, models

KIND = "repair_planar_tiffs"


def queue_repairs(apps: Any, schema_editor: Any) -> None:
    radiographs = apps.get_model("matching", "Radiograph").objects
    owners = radiographs.values_list("exhibit__subject__incident", "exhibit__case__incident").order_by().distinct()
    for incident_id in {am_incident_id or pm_incident_id for am_incident_id, pm_incident_id in owners}:
        apps.get_model("matching", "Job").objects.create(incident_id=incident_id, kind=KIND, queue="bulk")


def delete_repairs(apps: Any, schema_editor: Any) -> None:
    apps.get_model("matching", "Job").objects.filter(kind=KIND).delete()


class Migration(migrations.Migration):
    dependencies = [
        ("matching", "0012_withhold_incomplete_verdicts"),
    ]

    operations = [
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
                    ("refit_lbp_model", "Refitting the angiography print model"),
                    ("purge_erasure", "Erasing"),
                    ("repair_planar_tiffs", "Checking stored TIFF images"),
                ],
                max_length=40,
            ),
        ),
        migrations.RunPython(queue_repairs, delete_repairs),
    ]
