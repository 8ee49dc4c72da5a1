"""Replace each job's dotted handler path and label by a stable kind."""

from typing import Any

from django.db import migrations, models

# Handler path in `matching.services`: (kind, label).
KINDS = {
    "analysis.analyse_job": ("analyse_radiograph", "Analysing a radiograph"),
    "import_batches.import_job": ("import_batch", "Importing"),
    "search.search_job": ("search_case", "The search"),
    "reconciliation.cases_job": ("reconcile_cases", "Searching the incident's cases"),
    "reconciliation.charts_job": ("reconcile_charts", "Searching the incident's charts"),
    "reconciliation.overlaps_job": ("find_overlaps", "Looking for cases that overlap"),
    "reconciliation.duplicates_job": ("find_duplicates", "Looking for duplicate subjects"),
    "reconciliation.arrivals_job": ("process_arrivals", "Searching open cases for new AM records"),
    "print_model.refit_job": ("refit_lbp_model", "Refitting the angiography print model"),
    "erasure.purge_job": ("purge_erasure", "Erasing"),
}


def update_jobs(jobs: Any, renamed_arguments: dict[str, str], **fields: str) -> None:
    """Update each row once: a second UPDATE would leave PostgreSQL with trigger events that block ALTER TABLE."""
    for job in jobs.filter(arguments__has_any_keys=list(renamed_arguments)):
        arguments = {renamed_arguments.get(key, key): value for key, value in job.arguments.items()}
        jobs.filter(pk=job.pk).update(arguments=arguments, **fields)
    jobs.update(**fields)


def convert_paths_to_kinds(apps: Any, schema_editor: Any) -> None:
    jobs = apps.get_model("matching", "Job").objects
    for path, (kind, _) in KINDS.items():
        update_jobs(jobs.filter(kind=f"matching.services.{path}"), {"wanted": "enrolment_sha256"}, kind=kind)


def convert_kinds_to_paths(apps: Any, schema_editor: Any) -> None:
    jobs = apps.get_model("matching", "Job").objects
    for path, (kind, label) in KINDS.items():
        update_jobs(
            jobs.filter(kind=kind), {"enrolment_sha256": "wanted"}, kind=f"matching.services.{path}", label=label
        )


class Migration(migrations.Migration):
    dependencies = [("matching", "0002_search_verdicts_and_versions")]

    operations = [
        migrations.RenameField("job", "handler", "kind"),
        # The default fills the column when the migration is reversed.
        migrations.AlterField("job", "label", models.CharField(max_length=100, default="")),
        migrations.RunPython(convert_paths_to_kinds, convert_kinds_to_paths),
        migrations.RemoveField("job", "label"),
        migrations.AlterField(
            "job",
            "kind",
            models.CharField(
                max_length=40,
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
                ],
            ),
        ),
    ]
