"""Reword choice labels and help texts. No column changes."""

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("matching", "0014_standard_names"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="dismissal",
            options={"verbose_name": "pair set aside"},
        ),
        migrations.AlterModelOptions(
            name="matchlistentry",
            options={"verbose_name_plural": "match list entries"},
        ),
        migrations.AlterField(
            model_name="analysis",
            name="centrelines",
            field=models.JSONField(default=dict, help_text="Vessel centrelines, by frame index."),
        ),
        migrations.AlterField(
            model_name="analysis",
            name="features",
            field=models.CharField(db_index=True, help_text="Digest in blob_store.FEATURES.", max_length=64),
        ),
        migrations.AlterField(
            model_name="analysis",
            name="outlines",
            field=models.JSONField(default=dict, help_text="Teeth and restorations, serialized by Dentition.to_json."),
        ),
        migrations.AlterField(
            model_name="candidate",
            name="false_positive_probability",
            field=models.FloatField(
                help_text="Probability that any impostor in a search of this size scores at least as high.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="candidate",
            name="modalities",
            field=models.JSONField(default=dict, help_text="By modality: rank, score, chance, in_verdict."),
        ),
        migrations.AlterField(
            model_name="chart",
            name="summary",
            field=models.CharField(editable=False, help_text="One digit per tooth, for chart search.", max_length=52),
        ),
        migrations.AlterField(
            model_name="chartlead",
            name="top_contributing_teeth",
            field=models.JSONField(
                default=list, help_text="FDI numbers of the teeth that contribute most to the score."
            ),
        ),
        migrations.AlterField(
            model_name="comparison",
            name="round",
            field=models.PositiveIntegerField(default=0, help_text="Incremented by each first opinion."),
        ),
        migrations.AlterField(
            model_name="correction",
            name="outlines",
            field=models.JSONField(help_text="Teeth and restorations, serialized by Dentition.to_json."),
        ),
        migrations.AlterField(
            model_name="duplicate",
            name="copy",
            field=models.BooleanField(help_text="Both radiographs are copies of one exposure."),
        ),
        migrations.AlterField(
            model_name="duplicate",
            name="false_positive_probability",
            field=models.FloatField(
                help_text="Probability that any impostor pair in the incident scores at least as high."
            ),
        ),
        migrations.AlterField(
            model_name="erasure",
            name="authority",
            field=models.CharField(help_text="The request or order that authorised the erasure.", max_length=500),
        ),
        migrations.AlterField(
            model_name="erasure",
            name="erased",
            field=models.UUIDField(help_text="The subject's UUID in the custody log.", unique=True),
        ),
        migrations.AlterField(
            model_name="erasure",
            name="override",
            field=models.TextField(blank=True, help_text="The reason for erasing signed reports.", max_length=2000),
        ),
        migrations.AlterField(
            model_name="erasure",
            name="pending_deletions",
            field=models.JSONField(
                default=dict, help_text="Digests of the files still to be deleted, by blob store name."
            ),
        ),
        migrations.AlterField(
            model_name="event",
            name="action",
            field=models.CharField(help_text="An EventAction value.", max_length=60),
        ),
        migrations.AlterField(
            model_name="event",
            name="actor",
            field=models.ForeignKey(
                db_index=False,
                help_text="Null if automatic.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="event",
            name="kind",
            field=models.CharField(help_text="An EventKind value: the type of the target.", max_length=60),
        ),
        migrations.AlterField(
            model_name="event",
            name="member",
            field=models.ForeignKey(
                help_text="Whose role changed.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="exhibit",
            name="kind",
            field=models.CharField(blank=True, help_text="The detected file type.", max_length=40),
        ),
        migrations.AlterField(
            model_name="handalignment",
            name="alignment_residual",
            field=models.FloatField(help_text="The root mean square residual of the fit, in AM pixels."),
        ),
        migrations.AlterField(
            model_name="handalignment",
            name="pairs",
            field=models.PositiveSmallIntegerField(help_text="The number of point pairs in the fit."),
        ),
        migrations.AlterField(
            model_name="job",
            name="arguments",
            field=models.JSONField(default=dict, help_text="The handler's keyword arguments: identifiers only."),
        ),
        migrations.AlterField(
            model_name="job",
            name="attempt",
            field=models.PositiveIntegerField(
                default=0, help_text="Incremented by each claim; the lease's fencing token."
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="due_at",
            field=models.DateTimeField(
                default=django.utils.timezone.now, help_text="Earliest start if queued; lease expiry if running."
            ),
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
                ],
                max_length=40,
            ),
        ),
        migrations.AlterField(
            model_name="match",
            name="copy",
            field=models.BooleanField(
                default=False, help_text="Both images are one exposure, so this is not evidence."
            ),
        ),
        migrations.AlterField(
            model_name="match",
            name="regions",
            field=models.JSONField(help_text="Matching regions: AM x, AM y, radius, strength.", null=True),
        ),
        migrations.AlterField(
            model_name="match",
            name="terms",
            field=models.JSONField(default=list, help_text="[term id, value] pairs, in the engine's order."),
        ),
        migrations.AlterField(
            model_name="matchlistentry",
            name="as_of",
            field=models.DateTimeField(help_text="When the search's gallery was read."),
        ),
        migrations.AlterField(
            model_name="opinion",
            name="records",
            field=models.JSONField(default=dict, help_text="The input of `evidence_sha256`. Empty in older opinions."),
        ),
        migrations.AlterField(
            model_name="overlap",
            name="copy",
            field=models.BooleanField(help_text="Both radiographs are copies of one exposure."),
        ),
        migrations.AlterField(
            model_name="overlap",
            name="false_positive_probability",
            field=models.FloatField(
                help_text="Probability that any impostor pair in the incident scores at least as high."
            ),
        ),
        migrations.AlterField(
            model_name="radiograph",
            name="crop",
            field=models.JSONField(
                blank=True, help_text="The page index and the film's four corner coordinates.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="radiograph",
            name="frame_rate",
            field=models.FloatField(editable=False, help_text="Frames per second, if the file records it.", null=True),
        ),
        migrations.AlterField(
            model_name="radiograph",
            name="modality",
            field=models.CharField(
                blank=True,
                choices=[("dental", "Dental"), ("angiography", "Angiography")],
                help_text="Leave blank to detect it from the image.",
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="radiograph",
            name="part",
            field=models.CharField(
                blank=True, help_text="The page number, or the path within an archive.", max_length=500
            ),
        ),
        migrations.AlterField(
            model_name="radiograph",
            name="pixels",
            field=models.CharField(
                db_index=True, editable=False, help_text="Digest in blob_store.PIXELS.", max_length=64
            ),
        ),
        migrations.AlterField(
            model_name="search",
            name="am_analyses",
            field=models.JSONField(default=list, help_text="Searched AM analysis ids, as [first, last] ranges."),
        ),
        migrations.AlterField(
            model_name="search",
            name="failed_analyses",
            field=models.PositiveIntegerField(
                default=0, help_text="Unanalysed AM and PM radiographs whose job failed."
            ),
        ),
        migrations.AlterField(
            model_name="search",
            name="method",
            field=models.CharField(
                choices=[("fused", "Automatic"), ("paper", "Chen and Jain 2005; angiography print 2021 (research)")],
                default="fused",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="search",
            name="modalities",
            field=models.JSONField(
                default=dict, help_text="By modality: verdict, reason, chance_floor, threshold, primary."
            ),
        ),
        migrations.AlterField(
            model_name="search",
            name="named",
            field=models.ManyToManyField(
                blank=True, help_text="Always compared in full.", related_name="+", to="matching.subject"
            ),
        ),
        migrations.AlterField(
            model_name="search",
            name="narrowed",
            field=models.BooleanField(default=False, help_text="Filtered by the case's sex and age range."),
        ),
        migrations.AlterField(
            model_name="search",
            name="requested_by",
            field=models.ForeignKey(
                help_text="Null if automatic.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="search",
            name="search_count",
            field=models.PositiveIntegerField(default=1, help_text="Searches that share one false positive budget."),
        ),
        migrations.AlterField(
            model_name="search",
            name="threshold",
            field=models.FloatField(help_text="Maximum false positive probability of a credible candidate.", null=True),
        ),
        migrations.AlterField(
            model_name="snapshot",
            name="report",
            field=models.CharField(db_index=True, help_text="The PDF's digest in blob_store.REPORTS.", max_length=64),
        ),
        migrations.AlterField(
            model_name="snapshot",
            name="sha256",
            field=models.CharField(help_text="SHA-256 of `text`.", max_length=64),
        ),
        migrations.AlterField(
            model_name="snapshot",
            name="text",
            field=models.TextField(help_text="JSON, stored as text so that the database preserves the hashed bytes."),
        ),
        migrations.AlterField(
            model_name="storedlbpmodel",
            name="enrolment_sha256",
            field=models.CharField(db_index=True, help_text="Of the analysis ids and their subjects.", max_length=64),
        ),
    ]
