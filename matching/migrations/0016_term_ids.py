"""Replace the captions in `Match.terms` by stable ids. The values and their order do not change."""

from typing import Any

from django.db import migrations

BATCH_SIZE = 500
ID_BY_CAPTION = {
    "Fine detail": "fine_detail",
    "Local anatomy": "local_anatomy",
    "Dental work": "restorations",
    "Distortion": "distortion",
    "Tooth contours": "contours",
    "Metal shapes (ranked, but no evidence)": "metal",
    "Branches across the heartbeat": "branch_similarity",
    "Usual for a stranger": "baseline",
    "Unusual pose": "pose_penalty",
    "Beside the other subjects": "cohort_normalization",
    "Several AM images": "record_size",
    "Contour distance": "contour_distance",
    "Dental work mismatch": "restoration_distance",
    "Fused distance": "fused_distance",
    "Image distance": "image_distance",
    "Print distance": "lbp_distance",
}


def rename_terms(apps: Any, new_key_by_old_key: dict[str, str]) -> None:
    """Rename the keys in every `Match.terms`, in batches of BATCH_SIZE rows. Unmapped keys are unchanged."""
    matches = apps.get_model("matching", "Match").objects.only("terms").order_by("pk")
    last_id = 0
    while batch := list(matches.filter(pk__gt=last_id)[:BATCH_SIZE]):
        for match in batch:
            match.terms = [[new_key_by_old_key.get(key, key), value] for key, value in match.terms]
        matches.bulk_update(batch, ["terms"])
        last_id = batch[-1].pk


def convert_captions_to_ids(apps: Any, schema_editor: Any) -> None:
    rename_terms(apps, ID_BY_CAPTION)


def convert_ids_to_captions(apps: Any, schema_editor: Any) -> None:
    rename_terms(apps, {term_id: caption for caption, term_id in ID_BY_CAPTION.items()})


class Migration(migrations.Migration):
    dependencies = [("matching", "0015_labels_and_help_texts")]

    operations = [migrations.RunPython(convert_captions_to_ids, convert_ids_to_captions)]
