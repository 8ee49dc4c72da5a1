"""Fill in the thresholds and verdict subjects of earlier searches, by the rules that those searches ran under.

Close candidates, copies and conflicts were all stored as "weak". Scores, chances and versions do not change.
"""

from typing import Any

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

THRESHOLDS = {"dental": 0.002, "angiography": 0.01}
MAX_SHARED_THRESHOLD = 0.1
MIN_MARGIN = 3.0
CONFLICT_REASON = "The teeth and the angiogram point to different people."


def populate_searches(apps: Any, schema_editor: BaseDatabaseSchemaEditor) -> None:
    search_model = apps.get_model("matching", "Search")
    candidate_model = apps.get_model("matching", "Candidate")
    match_model = apps.get_model("matching", "Match")
    searches = search_model.objects.filter(scoring_version="", finished_at__isnull=False).defer("am_analyses")
    for search_id in list(searches.values_list("pk", flat=True)):
        search = searches.get(pk=search_id)
        candidates = list(candidate_model.objects.filter(search=search).order_by("rank"))
        matches = list(match_model.objects.filter(candidate__search=search).values("candidate", "modality", "copy"))
        if search.modalities:
            populate_search(search, candidates, matches)
            search.save(update_fields=["verdict", "reason", "threshold", "modalities"])
            candidate_model.objects.bulk_update(candidates, ["in_verdict", "modalities"])


def populate_search(search: Any, candidates: list[Any], matches: list[dict[str, Any]]) -> None:
    primary = find_primary_modality(search, matches)
    for modality, outcome in search.modalities.items():
        threshold = min(THRESHOLDS[modality] * search.shared_with, MAX_SHARED_THRESHOLD)
        outcome["threshold"] = None if outcome["chance_floor"] is None else threshold
        outcome["primary"] = modality == primary
    search.threshold = search.modalities[primary]["threshold"]

    # A candidate's stored score is the primary modality's, unless it has matches in the other one only.
    modality_by_id = {match["candidate"]: match["modality"] for match in matches}
    modality_by_id |= {match["candidate"]: primary for match in matches if match["modality"] == primary}
    for candidate in candidates:
        candidate.modality = modality_by_id.get(candidate.pk, primary)

    subjects = update_verdict(search, candidates, matches)
    for candidate in candidates:
        candidate.in_verdict = candidate in subjects
        candidate.modalities = {
            candidate.modality: {
                "rank": candidate.rank if candidate.modality == primary else None,
                "score": candidate.score,
                "chance": candidate.chance,
                "in_verdict": candidate.in_verdict,
            }
        }


def find_primary_modality(search: Any, matches: list[dict[str, Any]]) -> str:
    if len(search.modalities) == 1:
        return str(next(iter(search.modalities)))
    floors = {modality: outcome["chance_floor"] for modality, outcome in search.modalities.items()}
    if floors["dental"] != floors["angiography"]:
        return "dental" if floors["dental"] == search.chance_floor else "angiography"
    return "dental" if any(match["modality"] == "dental" for match in matches) else "angiography"


def update_verdict(search: Any, candidates: list[Any], matches: list[dict[str, Any]]) -> list[Any]:
    """Correct `search.verdict`, and return the candidates that it is about."""
    if search.reason == CONFLICT_REASON:
        search.verdict, search.reason = "conflict", ""
    if search.verdict in ("credible", "conflict"):  # who led the angiograms of a conflict was not stored
        return [candidate for candidate in candidates if candidate.rank == 1]
    if search.method != "fused" or search.verdict not in ("weak", "nothing_comparable"):
        return []

    copies = [match for match in matches if match["copy"]]
    passing = [
        candidate
        for candidate in candidates
        if candidate.chance is not None and candidate.chance <= search.modalities[candidate.modality]["threshold"]
    ]
    if copies:
        set_verdict(search, "copy", {match["modality"] for match in copies})
        copied_ids = {match["candidate"] for match in copies}
        return [candidate for candidate in candidates if candidate.pk in copied_ids]
    if passing:
        best = passing[0]
        set_verdict(search, "ambiguous", {best.modality})
        comparable = [candidate for candidate in candidates if candidate.modality == best.modality]
        return [
            candidate for candidate in comparable if candidate in passing or best.score - candidate.score < MIN_MARGIN
        ]
    return []


def set_verdict(search: Any, verdict: str, modalities: set[str]) -> None:
    search.verdict, search.reason = verdict, ""
    for modality in modalities:
        search.modalities[modality].update(verdict=verdict, reason="")


class Migration(migrations.Migration):
    dependencies = [("matching", "0009_implants_in_chart_summaries")]

    operations = [migrations.RunPython(populate_searches, migrations.RunPython.noop)]
