"""Derive Correction rows and archive membership from existing analyses and exhibits."""

from typing import Any

from django.db import migrations
from django.db.models import Max


def copy_corrections(apps: Any, schema_editor: Any) -> None:
    """Store the latest corrected analysis of each radiograph as its Correction."""
    Analysis = apps.get_model("matching", "Analysis")
    Correction = apps.get_model("matching", "Correction")
    corrected = Analysis.objects.exclude(corrected_by=None)
    latest_ids = corrected.order_by().values("radiograph").annotate(latest_id=Max("pk")).values("latest_id")
    for analysis in Analysis.objects.filter(pk__in=latest_ids).iterator(chunk_size=100):
        Correction.objects.create(
            radiograph_id=analysis.radiograph_id,
            author_id=analysis.corrected_by_id,
            outlines=analysis.outlines,
            turns=analysis.turns,
            mirrored=analysis.mirrored,
            negative=analysis.negative,
        )


def link_archive_members(apps: Any, schema_editor: Any) -> None:
    """Infer each archive's members, which were named "ARCHIVE/PATH" and stored just before the archive itself."""
    Exhibit = apps.get_model("matching", "Exhibit")
    for archive in Exhibit.objects.filter(kind="archive").order_by("pk"):
        members = Exhibit.objects.filter(
            subject=archive.subject_id,
            case=archive.case_id,
            name__startswith=f"{archive.name}/",
            pk__lt=archive.pk,
            only_in_archives=False,  # excludes the members of an earlier archive of the same name
        )
        archive.member_hashes = sorted(members.values_list("sha256", flat=True))
        archive.save(update_fields=["member_hashes"])
        members.update(only_in_archives=True)


class Migration(migrations.Migration):
    dependencies = [("matching", "0004_corrections_and_archive_members")]

    operations = [
        migrations.RunPython(copy_corrections, migrations.RunPython.noop),
        migrations.RunPython(link_archive_members, migrations.RunPython.noop),
    ]
