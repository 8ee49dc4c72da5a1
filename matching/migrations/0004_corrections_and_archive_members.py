import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("matching", "0003_job_kinds"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="exhibit",
            name="member_hashes",
            field=models.JSONField(default=list, editable=False, help_text="For an archive, each file's SHA-256."),
        ),
        migrations.AddField(
            model_name="exhibit",
            name="only_in_archives",
            field=models.BooleanField(default=False, editable=False, help_text="Never received separately."),
        ),
        migrations.AddField(
            model_name="exhibit",
            name="retired_with_archive",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.CreateModel(
            name="Correction",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("turns", models.PositiveSmallIntegerField(default=0)),
                ("mirrored", models.BooleanField(default=False)),
                ("negative", models.BooleanField(default=False)),
                ("outlines", models.JSONField(help_text="Teeth and dental work, as Dentition.to_json gives them.")),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "radiograph",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="correction", to="matching.radiograph"
                    ),
                ),
            ],
            options={
                "abstract": False,
                "constraints": [models.CheckConstraint(condition=models.Q(("turns__lte", 3)), name="correction_turns")],
            },
        ),
    ]
