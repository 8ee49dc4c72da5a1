"""Add the outcomes of cases, the subject that each case is identified as, and the polarity of hand alignments."""

import uuid
from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


def copy_signed_identifications(apps: Any, schema_editor: Any) -> None:
    identifications = apps.get_model("matching", "Comparison").objects.filter(identifies=True)
    for case_id, subject_id, primary_id in identifications.values_list("case", "subject", "subject__merged_into"):
        apps.get_model("matching", "Case").objects.filter(pk=case_id).update(identified_as=primary_id or subject_id)


class Migration(migrations.Migration):
    dependencies = [
        ("matching", "0019_office_and_examination_reports"),
    ]

    operations = [
        migrations.AddField(
            model_name="case",
            name="identified_as",
            field=models.ForeignKey(
                blank=True,
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="identified_cases",
                to="matching.subject",
            ),
        ),
        migrations.AddField(
            model_name="handalignment",
            name="negative",
            field=models.BooleanField(help_text="Whether the files have opposite polarities, if recorded.", null=True),
        ),
        migrations.AlterField(
            model_name="case",
            name="status",
            field=models.CharField(
                choices=[
                    ("open", "Open"),
                    ("in_review", "In review"),
                    ("identified", "Identified"),
                    ("accepted", "Accepted"),
                    ("released", "Released"),
                    ("closed", "Closed unidentified"),
                ],
                default="open",
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="CaseOutcome",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("version", models.PositiveIntegerField(default=1, editable=False)),
                (
                    "method",
                    models.CharField(
                        choices=[
                            ("dental", "Dental comparison"),
                            ("dna", "DNA"),
                            ("fingerprints", "Fingerprints"),
                            ("other", "Other means"),
                        ],
                        max_length=12,
                        verbose_name="identified by",
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=400)),
                (
                    "basis",
                    models.CharField(
                        blank=True, help_text="Such as the laboratory and its report number.", max_length=200
                    ),
                ),
                ("identified_on", models.DateField(blank=True, null=True)),
                ("accepted_by", models.CharField(blank=True, help_text="The certifying authority.", max_length=200)),
                ("accepted_on", models.DateField(blank=True, null=True)),
                ("released_to", models.CharField(blank=True, max_length=200)),
                ("released_on", models.DateField(blank=True, null=True)),
                (
                    "case",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="outcome", to="matching.case"
                    ),
                ),
                (
                    "subject",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="outcomes",
                        to="matching.subject",
                    ),
                ),
            ],
            options={
                "verbose_name": "outcome",
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("name", ""), ("subject__isnull", False)),
                            models.Q(("subject", None), models.Q(("name", ""), _negated=True)),
                            _connector="OR",
                        ),
                        name="outcome_names_one_person",
                        violation_error_message="Give either an AM subject or a name.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("released_on", None), ("accepted_on__isnull", False), _connector="OR"),
                        name="accepted_before_release",
                        violation_error_message="Remains are released only after the identification is accepted.",
                    ),
                ],
            },
        ),
        migrations.RunPython(copy_signed_identifications, migrations.RunPython.noop),
    ]
