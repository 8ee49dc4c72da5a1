import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Candidate",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("rank", models.PositiveIntegerField()),
                ("score", models.FloatField()),
                (
                    "chance",
                    models.FloatField(
                        help_text="That some stranger in a search this large would match so well.", null=True
                    ),
                ),
            ],
            options={
                "ordering": ["rank"],
            },
        ),
        migrations.CreateModel(
            name="Incident",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("version", models.PositiveIntegerField(default=1, editable=False)),
                ("name", models.CharField(max_length=200)),
                (
                    "scale",
                    models.CharField(
                        choices=[("abfo", "ABFO"), ("interpol", "INTERPOL")],
                        default="abfo",
                        max_length=10,
                        verbose_name="scale of conclusions",
                    ),
                ),
                (
                    "standing",
                    models.BooleanField(
                        default=False,
                        help_text="Members of any incident that searches the standing records can see this one's AM subjects.",
                        verbose_name="holds standing missing-person records",
                    ),
                ),
                (
                    "searches_standing",
                    models.BooleanField(
                        default=False, verbose_name="also searches the standing missing-person records"
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Analysis",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("turns", models.PositiveSmallIntegerField(default=0)),
                ("mirrored", models.BooleanField(default=False)),
                ("negative", models.BooleanField(default=False)),
                ("engine_version", models.CharField(max_length=100)),
                (
                    "modality",
                    models.CharField(choices=[("dental", "Dental"), ("angiography", "Angiography")], max_length=12),
                ),
                (
                    "view",
                    models.CharField(
                        choices=[
                            ("panoramic", "Panoramic"),
                            ("film", "Film"),
                            ("angiogram", "Angiogram"),
                            ("other", "Other"),
                        ],
                        max_length=12,
                    ),
                ),
                ("width", models.PositiveIntegerField()),
                ("height", models.PositiveIntegerField()),
                ("features", models.CharField(db_index=True, help_text="Its key in files.FEATURES.", max_length=64)),
                (
                    "outlines",
                    models.JSONField(default=dict, help_text="Teeth and dental work, as Dentition.to_json gives them."),
                ),
                ("centrelines", models.JSONField(default=dict, help_text="Vessels, by frame number.")),
                (
                    "corrected_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "analyses",
                "get_latest_by": "pk",
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("version", models.PositiveIntegerField(default=1, editable=False)),
                ("retired_at", models.DateTimeField(blank=True, editable=False, null=True)),
                ("reference", models.CharField(max_length=100)),
                (
                    "sex",
                    models.CharField(
                        blank=True,
                        choices=[("", "Unknown"), ("female", "Female"), ("male", "Male")],
                        default="",
                        max_length=6,
                    ),
                ),
                ("notes", models.TextField(blank=True, max_length=20000)),
                (
                    "synthetic",
                    models.BooleanField(default=False, editable=False, help_text="Generated; no real person."),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("in_review", "In review"),
                            ("identified", "Identified"),
                            ("closed", "Closed unidentified"),
                        ],
                        default="open",
                        max_length=10,
                    ),
                ),
                ("found_on", models.DateField(blank=True, null=True)),
                ("found_at", models.CharField(blank=True, max_length=200, verbose_name="place found")),
                (
                    "age_min",
                    models.PositiveSmallIntegerField(blank=True, null=True, verbose_name="youngest likely age"),
                ),
                ("age_max", models.PositiveSmallIntegerField(blank=True, null=True, verbose_name="oldest likely age")),
                (
                    "assignee",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="assigned_cases",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="%(class)ss", to="matching.incident"
                    ),
                ),
            ],
            options={
                "verbose_name": "PM case",
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Comment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("text", models.TextField(max_length=5000)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="comments", to="matching.case"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Comparison",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("version", models.PositiveIntegerField(default=1, editable=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("in_review", "In review"),
                            ("returned", "Sent back"),
                            ("disagreed", "Examiners disagree"),
                            ("signed", "Signed"),
                        ],
                        default="draft",
                        max_length=10,
                    ),
                ),
                ("round", models.PositiveIntegerField(default=0, help_text="Rises with each first opinion.")),
                ("amendment", models.TextField(blank=True, help_text="Why the signed version is being amended.")),
                (
                    "conclusion",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("positive", "Positive identification"),
                            ("established", "Identity established"),
                            ("probable", "Identity probable"),
                            ("possible", "Possible identification"),
                            ("insufficient", "Insufficient evidence"),
                            ("excluded", "Exclusion"),
                        ],
                        max_length=12,
                    ),
                ),
                ("identifies", models.BooleanField(default=False)),
                ("excludes", models.BooleanField(default=False)),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="comparisons", to="matching.case"
                    ),
                ),
                (
                    "examiner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "reviewer",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Exhibit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("version", models.PositiveIntegerField(default=1, editable=False)),
                ("retired_at", models.DateTimeField(blank=True, editable=False, null=True)),
                ("sha256", models.CharField(db_index=True, editable=False, max_length=64, verbose_name="SHA-256")),
                ("size", models.PositiveBigIntegerField(editable=False)),
                ("name", models.CharField(max_length=500)),
                ("kind", models.CharField(blank=True, help_text="What the content turned out to be.", max_length=40)),
                (
                    "note",
                    models.TextField(blank=True, help_text="Why it is not searched, and what to ask for instead."),
                ),
                (
                    "source",
                    models.CharField(blank=True, help_text="The practice or person who supplied it.", max_length=200),
                ),
                (
                    "case",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="matching.case",
                    ),
                ),
                (
                    "uploaded_by",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Fragment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("body", models.UUIDField(db_index=True, help_text="Shared by all the fragments of one body.")),
                ("reason", models.TextField(max_length=2000)),
                (
                    "case",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="fragment", to="matching.case"
                    ),
                ),
                (
                    "linked_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "verbose_name": "fragment link",
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("label", models.CharField(max_length=100)),
                ("handler", models.CharField(max_length=200)),
                ("arguments", models.JSONField(default=dict, help_text="Ids only.")),
                (
                    "queue",
                    models.CharField(
                        choices=[("search", "Search"), ("default", "Default"), ("bulk", "Bulk")], max_length=10
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("queued", "Queued"), ("running", "Running"), ("done", "Done"), ("failed", "Failed")],
                        default="queued",
                        max_length=10,
                    ),
                ),
                (
                    "attempt",
                    models.PositiveIntegerField(
                        default=0, help_text="Only rises, so it names the holder of the lease."
                    ),
                ),
                ("failures", models.PositiveSmallIntegerField(default=0)),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When it may start or, once running, is given up."
                    ),
                ),
                ("progress", models.FloatField(default=0)),
                ("stage", models.CharField(blank=True, max_length=100)),
                ("error", models.TextField(blank=True)),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="jobs", to="matching.incident"
                    ),
                ),
                (
                    "requested_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "side",
                    models.CharField(
                        choices=[("am", "AM subjects"), ("pm", "PM cases")],
                        default="am",
                        max_length=2,
                        verbose_name="records",
                    ),
                ),
                ("supplier", models.CharField(blank=True, max_length=200, verbose_name="supplied by")),
                (
                    "file_each",
                    models.BooleanField(
                        default=False, verbose_name="each file is one person, named by their reference"
                    ),
                ),
                ("date_order", models.CharField(blank=True, max_length=20)),
                ("encoding", models.CharField(default="utf-8-sig", max_length=20)),
                ("archive", models.FileField(blank=True, max_length=200, upload_to="")),
                ("manifest", models.FileField(blank=True, max_length=200, upload_to="")),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "requested_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="imports", to="matching.incident"
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="matching.job"
                    ),
                ),
            ],
            options={
                "verbose_name": "bulk import",
            },
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "erased",
                    models.UUIDField(help_text="The id by which the custody log knows the subject.", unique=True),
                ),
                (
                    "authority",
                    models.CharField(help_text="The request or order that it was done under.", max_length=500),
                ),
                ("override", models.TextField(blank=True, help_text="Why signed reports went too.", max_length=2000)),
                ("exhibits", models.PositiveIntegerField()),
                ("signed_reports", models.PositiveIntegerField()),
                (
                    "leftovers",
                    models.JSONField(default=dict, help_text="By shelf, the stored files that have yet to be deleted."),
                ),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="erasures", to="matching.incident"
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="matching.job"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Match",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("turns", models.PositiveSmallIntegerField(default=0)),
                ("mirrored", models.BooleanField(default=False)),
                ("negative", models.BooleanField(default=False)),
                (
                    "modality",
                    models.CharField(choices=[("dental", "Dental"), ("angiography", "Angiography")], max_length=12),
                ),
                ("score", models.FloatField()),
                ("terms", models.JSONField(default=list, help_text="[name, value] pairs, in the engine's order.")),
                ("transform", models.JSONField(help_text="3 x 3, from PM pixels to AM pixels.")),
                ("teeth", models.JSONField(default=list, help_text="Paired indices into the PM and AM teeth.")),
                ("regions", models.JSONField(help_text="Places that agree: AM x, AM y, radius, strength.", null=True)),
                ("pm_frame", models.PositiveIntegerField(default=0)),
                ("am_frame", models.PositiveIntegerField(default=0)),
                (
                    "copy",
                    models.BooleanField(
                        default=False, help_text="The same exposure on both sides, which proves nothing."
                    ),
                ),
                (
                    "am",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="matching.analysis"
                    ),
                ),
                (
                    "candidate",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="matches", to="matching.candidate"
                    ),
                ),
                (
                    "pm",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="matching.analysis"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "matches",
                "ordering": ["pk"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "role",
                    models.PositiveSmallIntegerField(
                        choices=[(1, "Viewer"), (2, "Examiner"), (3, "Administrator")], default=2
                    ),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="memberships", to="matching.incident"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="NamedPatient",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("family_name", models.TextField(blank=True)),
                ("given_names", models.TextField(blank=True)),
                ("identifier", models.TextField(blank=True)),
                ("birth_date", models.DateField(null=True)),
                ("sex", models.CharField(blank=True, max_length=1)),
                (
                    "exhibit",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="patient", to="matching.exhibit"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Opinion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("round", models.PositiveIntegerField()),
                ("is_review", models.BooleanField()),
                (
                    "conclusion",
                    models.CharField(
                        choices=[
                            ("positive", "Positive identification"),
                            ("established", "Identity established"),
                            ("probable", "Identity probable"),
                            ("possible", "Possible identification"),
                            ("insufficient", "Insufficient evidence"),
                            ("excluded", "Exclusion"),
                        ],
                        max_length=12,
                    ),
                ),
                ("reasoning", models.TextField(max_length=20000)),
                (
                    "basis",
                    models.CharField(help_text="SHA-256 of the records as the examiner saw them.", max_length=64),
                ),
                (
                    "comparison",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="matching.comparison"
                    ),
                ),
                (
                    "examiner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["round", "is_review"],
            },
        ),
        migrations.CreateModel(
            name="Overruling",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("tooth", models.PositiveSmallIntegerField()),
                ("am", models.CharField(max_length=200)),
                ("pm", models.CharField(max_length=200)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("concordant", "Concordant"),
                            ("explainable", "Explainable"),
                            ("unexplainable", "Unexplainable"),
                            ("not comparable", "Not comparable"),
                        ],
                        max_length=20,
                    ),
                ),
                ("reason", models.TextField(max_length=2000)),
                (
                    "comparison",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="matching.comparison"
                    ),
                ),
                (
                    "examiner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="PrintFit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "fitted_to",
                    models.CharField(db_index=True, help_text="A hash of which analyses, and whose.", max_length=64),
                ),
                ("model", models.BinaryField()),
                (
                    "incident",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="matching.incident"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Radiograph",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("version", models.PositiveIntegerField(default=1, editable=False)),
                ("retired_at", models.DateTimeField(blank=True, editable=False, null=True)),
                ("turns", models.PositiveSmallIntegerField(default=0)),
                ("mirrored", models.BooleanField(default=False)),
                ("negative", models.BooleanField(default=False)),
                (
                    "part",
                    models.CharField(blank=True, help_text="Its page, or its path within an archive.", max_length=500),
                ),
                (
                    "crop",
                    models.JSONField(blank=True, help_text="The page, and the film's four corners on it.", null=True),
                ),
                (
                    "pixels",
                    models.CharField(
                        db_index=True, editable=False, help_text="Its key in files.PIXELS.", max_length=64
                    ),
                ),
                ("width", models.PositiveIntegerField(editable=False)),
                ("height", models.PositiveIntegerField(editable=False)),
                ("frame_count", models.PositiveIntegerField(default=1, editable=False)),
                (
                    "frame_rate",
                    models.FloatField(editable=False, help_text="Frames a second, if its file says.", null=True),
                ),
                ("spacing_mm", models.FloatField(blank=True, null=True, verbose_name="pixel spacing (mm)")),
                ("taken_on", models.DateField(blank=True, null=True)),
                (
                    "side_confirmed",
                    models.BooleanField(default=False, help_text="Left and right are known to be as shown."),
                ),
                (
                    "modality",
                    models.CharField(
                        blank=True,
                        choices=[("dental", "Dental"), ("angiography", "Angiography")],
                        help_text="As declared. Left blank, the content decides.",
                        max_length=12,
                    ),
                ),
                ("problem", models.TextField(blank=True, editable=False, help_text="Why it cannot be searched.")),
                (
                    "analysis",
                    models.OneToOneField(
                        blank=True,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="current_of",
                        to="matching.analysis",
                    ),
                ),
                (
                    "exhibit",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="radiographs", to="matching.exhibit"
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        blank=True,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="radiographs",
                        to="matching.job",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Overlap",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("score", models.FloatField()),
                ("chance", models.FloatField(help_text="That some two strangers in the incident would match so well.")),
                ("chance_floor", models.FloatField(null=True)),
                ("copy", models.BooleanField(help_text="One exposure, filed twice.")),
                (
                    "dismissed_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "first",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="matching.case"
                    ),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="matching.incident"
                    ),
                ),
                (
                    "second",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="matching.case"
                    ),
                ),
                (
                    "first_radiograph",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="matching.radiograph"
                    ),
                ),
                (
                    "second_radiograph",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="matching.radiograph"
                    ),
                ),
            ],
            options={
                "verbose_name": "possible overlap",
                "ordering": ["-score", "pk"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="HandAlignment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("pm_frame", models.PositiveIntegerField(default=0)),
                ("am_frame", models.PositiveIntegerField(default=0)),
                ("transform", models.JSONField(help_text="3 x 3, from PM pixels to AM pixels.")),
                ("pairs", models.PositiveSmallIntegerField(help_text="How many pairs of points it was fitted to.")),
                (
                    "misfit",
                    models.FloatField(help_text="The root mean square distance left between them, in AM pixels."),
                ),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "comparison",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="matching.comparison"
                    ),
                ),
                (
                    "am",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="matching.radiograph"
                    ),
                ),
                (
                    "pm",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="matching.radiograph"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="ConcordancePoint",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("version", models.PositiveIntegerField(default=1, editable=False)),
                ("pm_frame", models.PositiveIntegerField(default=0)),
                ("am_frame", models.PositiveIntegerField(default=0)),
                ("number", models.PositiveIntegerField()),
                ("pm_x", models.FloatField()),
                ("pm_y", models.FloatField()),
                ("am_x", models.FloatField()),
                ("am_y", models.FloatField()),
                ("note", models.CharField(blank=True, max_length=500)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "comparison",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="matching.comparison"
                    ),
                ),
                (
                    "am",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="matching.radiograph"
                    ),
                ),
                (
                    "pm",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="matching.radiograph"
                    ),
                ),
            ],
            options={
                "verbose_name": "point of concordance",
                "verbose_name_plural": "points of concordance",
                "ordering": ["author_id", "number"],
            },
        ),
        migrations.AddField(
            model_name="analysis",
            name="radiograph",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="analyses", to="matching.radiograph"
            ),
        ),
        migrations.CreateModel(
            name="Reconciliation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reconciliations",
                        to="matching.incident",
                    ),
                ),
                ("jobs", models.ManyToManyField(related_name="reconciliations", to="matching.job")),
                (
                    "requested_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Search",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "method",
                    models.CharField(
                        choices=[("fused", "Fused (default)"), ("paper", "Published method (uncalibrated)")],
                        default="fused",
                        max_length=10,
                    ),
                ),
                ("narrowed", models.BooleanField(default=False, help_text="By the case's sex and age range.")),
                (
                    "shared_with",
                    models.PositiveIntegerField(default=1, help_text="Searches sharing one allowance of false alarms."),
                ),
                ("finished_at", models.DateTimeField(null=True)),
                ("engine_version", models.CharField(blank=True, max_length=100)),
                (
                    "am_analyses",
                    models.JSONField(
                        default=list, help_text="Ids of every AM analysis searched, as [first, last] runs."
                    ),
                ),
                ("subjects_searched", models.PositiveIntegerField(default=0)),
                ("radiographs_searched", models.PositiveIntegerField(default=0)),
                ("am_unanalysed", models.PositiveIntegerField(default=0)),
                ("pm_unanalysed", models.PositiveIntegerField(default=0)),
                (
                    "verdict",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("credible", "Credible candidate"),
                            ("weak", "No credible candidate"),
                            ("nothing_comparable", "Nothing comparable on file"),
                            ("uncalibrated", "Ranked, without a verdict"),
                            ("unsearchable", "Nothing to search with"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        max_length=20,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("chance_floor", models.FloatField(null=True)),
                ("margin", models.FloatField(null=True)),
                (
                    "modalities",
                    models.JSONField(default=dict, help_text="For each one searched: verdict, reason, chance_floor."),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="searches", to="matching.case"
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="searches",
                        to="matching.job",
                    ),
                ),
                ("pm_analyses", models.ManyToManyField(blank=True, related_name="+", to="matching.analysis")),
                (
                    "requested_by",
                    models.ForeignKey(
                        help_text="None if automatic.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "searches",
                "ordering": ["-pk"],
            },
        ),
        migrations.AddField(
            model_name="candidate",
            name="search",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="candidates", to="matching.search"
            ),
        ),
        migrations.CreateModel(
            name="BoardEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("as_of", models.DateTimeField(help_text="When the records that it searched were listed.")),
                (
                    "case",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="board_entry", to="matching.case"
                    ),
                ),
                (
                    "search",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="board_entry", to="matching.search"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "board entries",
            },
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("number", models.PositiveIntegerField()),
                ("round", models.PositiveIntegerField()),
                (
                    "conclusion",
                    models.CharField(
                        choices=[
                            ("positive", "Positive identification"),
                            ("established", "Identity established"),
                            ("probable", "Identity probable"),
                            ("possible", "Possible identification"),
                            ("insufficient", "Insufficient evidence"),
                            ("excluded", "Exclusion"),
                        ],
                        max_length=12,
                    ),
                ),
                ("sha256", models.CharField(help_text="Of the text.", max_length=64)),
                ("report", models.CharField(db_index=True, help_text="The PDF's key in files.REPORTS.", max_length=64)),
                (
                    "text",
                    models.TextField(help_text="JSON, kept as text so that no database rewrites what was hashed."),
                ),
                (
                    "comparison",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="matching.comparison"
                    ),
                ),
                ("exhibits", models.ManyToManyField(related_name="snapshots", to="matching.exhibit")),
            ],
            options={
                "verbose_name": "report",
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Subject",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("version", models.PositiveIntegerField(default=1, editable=False)),
                ("retired_at", models.DateTimeField(blank=True, editable=False, null=True)),
                ("reference", models.CharField(max_length=100)),
                (
                    "sex",
                    models.CharField(
                        blank=True,
                        choices=[("", "Unknown"), ("female", "Female"), ("male", "Male")],
                        default="",
                        max_length=6,
                    ),
                ),
                ("notes", models.TextField(blank=True, max_length=20000)),
                (
                    "synthetic",
                    models.BooleanField(default=False, editable=False, help_text="Generated; no real person."),
                ),
                ("family_name", models.CharField(blank=True, max_length=200)),
                ("given_names", models.CharField(blank=True, max_length=200)),
                ("birth_date", models.DateField(blank=True, null=True)),
                ("last_seen", models.DateField(blank=True, null=True)),
                ("source", models.CharField(blank=True, max_length=200, verbose_name="source practice")),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="%(class)ss", to="matching.incident"
                    ),
                ),
                (
                    "merged_into",
                    models.ForeignKey(
                        blank=True,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="merged",
                        to="matching.subject",
                    ),
                ),
            ],
            options={
                "verbose_name": "AM subject",
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="search",
            name="named",
            field=models.ManyToManyField(
                blank=True, help_text="Compared in full regardless.", related_name="+", to="matching.subject"
            ),
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("what", models.TextField()),
                ("before", models.TextField(blank=True)),
                ("after", models.TextField(blank=True)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "subject",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="revisions", to="matching.subject"
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="ImportedFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("outcome", models.CharField(max_length=20)),
                ("note", models.TextField(blank=True)),
                (
                    "batch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="files", to="matching.import"
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="matching.case"
                    ),
                ),
                (
                    "subject",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="matching.subject"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddField(
            model_name="exhibit",
            name="subject",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="matching.subject",
            ),
        ),
        migrations.CreateModel(
            name="Duplicate",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("score", models.FloatField()),
                ("chance", models.FloatField(help_text="That some two strangers in the incident would match so well.")),
                ("chance_floor", models.FloatField(null=True)),
                ("copy", models.BooleanField(help_text="One exposure, filed twice.")),
                (
                    "dismissed_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="matching.incident"
                    ),
                ),
                (
                    "first_radiograph",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="matching.radiograph"
                    ),
                ),
                (
                    "second_radiograph",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="matching.radiograph"
                    ),
                ),
                (
                    "first",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="matching.subject"
                    ),
                ),
                (
                    "second",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="matching.subject"
                    ),
                ),
            ],
            options={
                "verbose_name": "possible duplicate",
                "ordering": ["-score", "pk"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Dismissal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("reason", models.CharField(max_length=500)),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="dismissals", to="matching.case"
                    ),
                ),
                (
                    "subject",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="dismissals", to="matching.subject"
                    ),
                ),
            ],
            options={
                "verbose_name": "pair on the board",
            },
        ),
        migrations.AddField(
            model_name="comparison",
            name="subject",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="comparisons", to="matching.subject"
            ),
        ),
        migrations.CreateModel(
            name="ChartLead",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("score", models.FloatField()),
                (
                    "telling",
                    models.JSONField(
                        default=list, help_text="The FDI numbers of the teeth that count most in its favour."
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="matching.case"
                    ),
                ),
                (
                    "subject",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="matching.subject"
                    ),
                ),
            ],
            options={
                "ordering": ["-score", "pk"],
            },
        ),
        migrations.CreateModel(
            name="Chart",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("version", models.PositiveIntegerField(default=1, editable=False)),
                ("retired_at", models.DateTimeField(blank=True, editable=False, null=True)),
                ("charted_on", models.DateField(blank=True, null=True, verbose_name="date of examination")),
                (
                    "source",
                    models.CharField(
                        blank=True, help_text="Who examined, or which record was transcribed.", max_length=200
                    ),
                ),
                (
                    "summary",
                    models.CharField(editable=False, help_text="What searching by chart reads.", max_length=52),
                ),
                ("teeth", models.JSONField(default=dict, editable=False)),
                (
                    "case",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="matching.case",
                    ),
                ),
                (
                    "saved_by",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "subject",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="matching.subject",
                    ),
                ),
            ],
            options={
                "ordering": [models.OrderBy(models.F("charted_on"), nulls_first=True), "pk"],
            },
        ),
        migrations.AddField(
            model_name="candidate",
            name="subject",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="candidacies", to="matching.subject"
            ),
        ),
        migrations.CreateModel(
            name="Arrival",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="arrivals", to="matching.incident"
                    ),
                ),
                (
                    "subject",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="matching.subject"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("number", models.PositiveBigIntegerField(primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
                ("action", models.CharField(help_text="A verb in the past tense.", max_length=60)),
                ("kind", models.CharField(help_text="What sort of thing was acted on.", max_length=60)),
                ("target", models.UUIDField()),
                ("incident", models.UUIDField()),
                ("case", models.UUIDField(null=True)),
                ("subject", models.UUIDField(null=True)),
                (
                    "digest",
                    models.CharField(blank=True, help_text="SHA-256 of the file or content concerned.", max_length=64),
                ),
                ("previous", models.CharField(blank=True, max_length=64)),
                ("hash", models.CharField(max_length=64)),
                (
                    "actor",
                    models.ForeignKey(
                        db_index=False,
                        help_text="None for the program.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        help_text="Admitted or removed.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
                "indexes": [
                    models.Index(fields=["target", "at"], name="event_by_target"),
                    models.Index(fields=["incident", "number"], name="event_by_incident"),
                    models.Index(fields=["case", "number"], name="event_by_case"),
                    models.Index(fields=["subject", "number"], name="event_by_subject"),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.UniqueConstraint(
                fields=("incident", "reference"),
                name="case_reference_once",
                violation_error_message="This incident already has a record with that reference.",
            ),
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.CheckConstraint(
                condition=models.Q(("reference", ""), _negated=True), name="case_has_reference"
            ),
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("age_min", None), ("age_max", None), ("age_min__lte", models.F("age_max")), _connector="OR"
                ),
                name="ages_in_order",
                violation_error_message="The youngest likely age is above the oldest.",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["state", "queue", "due_at"], name="job_next"),
        ),
        migrations.AddConstraint(
            model_name="erasure",
            constraint=models.CheckConstraint(
                condition=models.Q(("signed_reports", 0), models.Q(("override", ""), _negated=True), _connector="OR"),
                name="signed_needs_override",
            ),
        ),
        migrations.AddConstraint(
            model_name="match",
            constraint=models.CheckConstraint(condition=models.Q(("turns__lte", 3)), name="match_turns"),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("incident", "user"), name="one_role_in_an_incident"),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.CheckConstraint(condition=models.Q(("role__in", [1, 2, 3])), name="known_role"),
        ),
        migrations.AddConstraint(
            model_name="opinion",
            constraint=models.UniqueConstraint(
                fields=("comparison", "round", "is_review"), name="two_opinions_a_round"
            ),
        ),
        migrations.AddConstraint(
            model_name="overruling",
            constraint=models.UniqueConstraint(fields=("comparison", "examiner", "tooth"), name="tooth_overruled_once"),
        ),
        migrations.AddConstraint(
            model_name="overruling",
            constraint=models.CheckConstraint(
                condition=models.Q(("reason", ""), _negated=True), name="overruled_with_a_reason"
            ),
        ),
        migrations.AddConstraint(
            model_name="radiograph",
            constraint=models.CheckConstraint(condition=models.Q(("turns__lte", 3)), name="radiograph_turns"),
        ),
        migrations.AddConstraint(
            model_name="overlap",
            constraint=models.UniqueConstraint(fields=("incident", "first", "second"), name="overlap_once"),
        ),
        migrations.AddConstraint(
            model_name="handalignment",
            constraint=models.UniqueConstraint(fields=("comparison", "author", "pm", "am"), name="pair_aligned_once"),
        ),
        migrations.AddConstraint(
            model_name="concordancepoint",
            constraint=models.UniqueConstraint(fields=("comparison", "author", "number"), name="point_numbered_once"),
        ),
        migrations.AddConstraint(
            model_name="analysis",
            constraint=models.CheckConstraint(condition=models.Q(("turns__lte", 3)), name="analysis_turns"),
        ),
        migrations.AddConstraint(
            model_name="snapshot",
            constraint=models.UniqueConstraint(fields=("comparison", "number"), name="version_signed_once"),
        ),
        migrations.AddIndex(
            model_name="subject",
            index=models.Index(fields=["reference"], name="subject_by_reference"),
        ),
        migrations.AddConstraint(
            model_name="subject",
            constraint=models.UniqueConstraint(
                fields=("incident", "reference"),
                name="subject_reference_once",
                violation_error_message="This incident already has a record with that reference.",
            ),
        ),
        migrations.AddConstraint(
            model_name="subject",
            constraint=models.CheckConstraint(
                condition=models.Q(("reference", ""), _negated=True), name="subject_has_reference"
            ),
        ),
        migrations.AddConstraint(
            model_name="subject",
            constraint=models.CheckConstraint(
                condition=models.Q(("merged_into", None), ("retired_at__isnull", False), _connector="OR"),
                name="merged_is_retired",
            ),
        ),
        migrations.AddConstraint(
            model_name="subject",
            constraint=models.CheckConstraint(
                condition=models.Q(("merged_into", models.F("pk")), _negated=True), name="not_merged_into_itself"
            ),
        ),
        migrations.AddConstraint(
            model_name="subject",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("birth_date", None),
                    ("last_seen", None),
                    ("birth_date__lte", models.F("last_seen")),
                    _connector="OR",
                ),
                name="seen_after_birth",
                violation_error_message="The date last seen is before the date of birth.",
            ),
        ),
        migrations.AddConstraint(
            model_name="search",
            constraint=models.CheckConstraint(
                condition=models.Q(("finished_at", None), models.Q(("verdict", ""), _negated=True), _connector="OR"),
                name="finished_has_verdict",
            ),
        ),
        migrations.AddConstraint(
            model_name="exhibit",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("case__isnull", False), ("subject", None)),
                    models.Q(("case", None), ("subject__isnull", False)),
                    _connector="OR",
                ),
                name="exhibit_has_one_owner",
            ),
        ),
        migrations.AddConstraint(
            model_name="exhibit",
            constraint=models.UniqueConstraint(fields=("subject", "sha256"), name="file_once_a_subject"),
        ),
        migrations.AddConstraint(
            model_name="exhibit",
            constraint=models.UniqueConstraint(fields=("case", "sha256"), name="file_once_a_case"),
        ),
        migrations.AddConstraint(
            model_name="duplicate",
            constraint=models.UniqueConstraint(fields=("incident", "first", "second"), name="duplicate_once"),
        ),
        migrations.AddConstraint(
            model_name="dismissal",
            constraint=models.UniqueConstraint(fields=("case", "subject"), name="pair_set_aside_once"),
        ),
        migrations.AddConstraint(
            model_name="comparison",
            constraint=models.UniqueConstraint(fields=("case", "subject"), name="pair_compared_once"),
        ),
        migrations.AddConstraint(
            model_name="comparison",
            constraint=models.UniqueConstraint(
                condition=models.Q(("identifies", True)), fields=("case",), name="case_is_one_person"
            ),
        ),
        migrations.AddConstraint(
            model_name="comparison",
            constraint=models.CheckConstraint(
                condition=models.Q(("reviewer", models.F("examiner")), _negated=True), name="reviewed_by_another"
            ),
        ),
        migrations.AddConstraint(
            model_name="comparison",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("conclusion__in", ("positive", "established")), ("excludes", False), ("identifies", True)
                    ),
                    models.Q(("conclusion", "excluded"), ("excludes", True), ("identifies", False)),
                    models.Q(
                        models.Q(("conclusion__in", ["positive", "established", "excluded"]), _negated=True),
                        ("excludes", False),
                        ("identifies", False),
                    ),
                    _connector="OR",
                ),
                name="flags_follow_conclusion",
            ),
        ),
        migrations.AddConstraint(
            model_name="chartlead",
            constraint=models.UniqueConstraint(fields=("case", "subject"), name="chart_lead_once"),
        ),
        migrations.AddConstraint(
            model_name="chart",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("case__isnull", False), ("subject", None)),
                    models.Q(("case", None), ("subject__isnull", False)),
                    _connector="OR",
                ),
                name="chart_has_one_owner",
            ),
        ),
        migrations.AddConstraint(
            model_name="chart",
            constraint=models.UniqueConstraint(
                condition=models.Q(("retired_at", None)), fields=("case",), name="one_chart_a_case"
            ),
        ),
        migrations.AddConstraint(
            model_name="candidate",
            constraint=models.UniqueConstraint(fields=("search", "subject"), name="subject_once_a_search"),
        ),
        migrations.AddConstraint(
            model_name="candidate",
            constraint=models.UniqueConstraint(fields=("search", "rank"), name="rank_once_a_search"),
        ),
    ]
