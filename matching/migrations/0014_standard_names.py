"""Rename models and columns. No value changes, and none of these names is part of a hash or a stored JSON document."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("matching", "0013_repair_planar_tiffs")]

    operations = [
        migrations.RenameModel("BoardEntry", "MatchListEntry"),
        migrations.RenameModel("PrintFit", "StoredLbpModel"),
        migrations.RenameField("candidate", "chance", "false_positive_probability"),
        migrations.RenameField("chartlead", "telling", "top_contributing_teeth"),
        migrations.RenameField("duplicate", "chance", "false_positive_probability"),
        migrations.RenameField("duplicate", "chance_floor", "min_reportable_probability"),
        migrations.RenameField("erasure", "leftovers", "pending_deletions"),
        migrations.RenameField("handalignment", "misfit", "alignment_residual"),
        migrations.RenameField("opinion", "basis", "evidence_sha256"),
        migrations.RenameField("overlap", "chance", "false_positive_probability"),
        migrations.RenameField("overlap", "chance_floor", "min_reportable_probability"),
        migrations.RenameField("search", "chance_floor", "min_reportable_probability"),
        migrations.RenameField("search", "shared_with", "search_count"),
        migrations.RenameField("storedlbpmodel", "fitted_to", "enrolment_sha256"),
        migrations.AlterField(
            "matchlistentry",
            "case",
            models.OneToOneField("matching.case", models.CASCADE, related_name="match_list_entry"),
        ),
        migrations.AlterField(
            "matchlistentry",
            "search",
            models.OneToOneField("matching.search", models.CASCADE, related_name="match_list_entry"),
        ),
    ]
