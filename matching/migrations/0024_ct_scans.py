"""Add CT scans, and queue their registration for each incident that may already hold some as exhibits."""

import uuid
from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

KIND = "register_scans"


def queue_backfills(apps: Any, schema_editor: Any) -> None:
    exhibits = apps.get_model("matching", "Exhibit").objects.filter(kind__in=["volume", "unknown", "document"])
    owners = exhibits.values_list("subject__incident", "case__incident").order_by().distinct()
    for incident_id in {am_incident_id or pm_incident_id for am_incident_id, pm_incident_id in owners}:
        apps.get_model("matching", "Job").objects.create(incident_id=incident_id, kind=KIND, queue="bulk")


def delete_backfills(apps: Any, schema_editor: Any) -> None:
    apps.get_model("matching", "Job").objects.filter(kind__in=[KIND, "process_scan"]).delete()


class Migration(migrations.Migration):
    dependencies = [
        ("matching", "0023_mouth_history_and_dental_age"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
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
                    ("refit_lbp_model", "Refitting the angiography LBP model"),
                    ("purge_erasure", "Erasing"),
                    ("repair_planar_tiffs", "Checking stored TIFF images"),
                    ("extract_photographs", "Preparing stored photographs"),
                    ("process_scan", "Reading the CT"),
                    ("register_scans", "Preparing stored CT scans"),
                ],
                max_length=40,
            ),
        ),
        migrations.CreateModel(
            name="CtScan",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("version", models.PositiveIntegerField(default=1, editable=False)),
                ("taken_on", models.DateField(null=True)),
                (
                    "voxels",
                    models.CharField(
                        blank=True, db_index=True, help_text="Digest in blob_store.VOXELS.", max_length=64
                    ),
                ),
                (
                    "geometry",
                    models.JSONField(default=dict, help_text="The spacing_mm, origin_mm and directions of the Volume."),
                ),
                (
                    "jaw_model",
                    models.JSONField(
                        help_text="Serialized by JawModel.to_json. Null if no jaws were found.", null=True
                    ),
                ),
                (
                    "study_key",
                    models.CharField(blank=True, help_text="Equal for all series of one acquisition.", max_length=64),
                ),
                ("slice_spacing_mm", models.FloatField(null=True)),
                ("has_patient_orientation", models.BooleanField(default=False)),
                ("description", models.CharField(blank=True, max_length=200)),
                ("notes", models.TextField(blank=True, help_text="Defects of the series, such as missing slices.")),
                ("problem", models.TextField(blank=True, help_text="Why it cannot be searched.")),
                (
                    "adjusted_by",
                    models.ForeignKey(
                        help_text="Who moved the arch.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "exhibit",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="scan", to="matching.exhibit"
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="scans", to="matching.job"
                    ),
                ),
            ],
            options={
                "verbose_name": "CT scan",
            },
        ),
        migrations.RunPython(queue_backfills, delete_backfills),
    ]
