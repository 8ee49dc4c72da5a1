"""Merge of the draft comparisons of a case that was compared with both of two merged subjects."""

from django.contrib.auth.models import User
from django.db.models import F, Max

from matching.models import Comparison, EventAction, HandAlignment, Overruling, Subject
from matching.services.core import custody_log


def describe_draft_losses(primary: Subject, duplicate: Subject) -> list[str]:
    """Return a message for each draft of `duplicate` with entries that `merge_drafts` cannot move."""
    losses = []
    for target, draft in _find_comparison_pairs(primary, duplicate):
        entry_count = draft.handalignments.count() + draft.overrulings.count()
        if target.state == Comparison.State.DRAFT:
            entry_count -= len(_find_movable_entries(target, draft))
        else:
            entry_count += draft.concordancepoints.count()
        if entry_count:
            losses.append(
                f"{draft}: points, alignments or changed findings that cannot be added to the comparison with "
                f"{target.subject.reference}: {entry_count}."
            )
    return losses


def merge_drafts(primary: Subject, duplicate: Subject, *, by: User) -> None:
    """Move the entries of each draft of `duplicate` to the same case's draft with `primary`, renumbering points."""
    for target, draft in _find_comparison_pairs(primary, duplicate):
        editable_target = Comparison.objects.filter(pk=target.pk, state=Comparison.State.DRAFT)
        if not editable_target.update(version=F("version") + 1):
            continue
        for entry in _find_movable_entries(target, draft):
            entry.comparison = target
            entry.save(update_fields=["comparison"])
        for point in draft.concordancepoints.all():
            author_points = target.concordancepoints.filter(author=point.author_id)
            point.number = author_points.aggregate(last=Max("number", default=0))["last"] + 1
            point.comparison = target
            point.save(update_fields=["comparison", "number"])
        custody_log.record_event(by, EventAction.EDITED, target)


def _find_comparison_pairs(primary: Subject, duplicate: Subject) -> list[tuple[Comparison, Comparison]]:
    """Return (comparison of `primary`, never-signed draft of `duplicate`) for each case that has both."""
    targets = {comparison.case_id: comparison for comparison in primary.comparisons.all()}
    drafts = duplicate.comparisons.filter(case__in=targets, state=Comparison.State.DRAFT, conclusion="")
    return [(targets[draft.case_id], draft) for draft in drafts]


def _find_movable_entries(target: Comparison, draft: Comparison) -> list[HandAlignment | Overruling]:
    """Return the alignments and overrulings of `draft` for which their author has none in `target`."""
    entries: list[HandAlignment | Overruling] = []
    for alignment in draft.handalignments.all():
        same_films = {"pm": alignment.pm_id, "am__exhibit__sha256": alignment.am.exhibit.sha256}
        if not target.handalignments.filter(author=alignment.author_id, **same_films).exists():
            entries.append(alignment)
    for overruling in draft.overrulings.all():
        if not target.overrulings.filter(examiner=overruling.examiner_id, tooth=overruling.tooth).exists():
            entries.append(overruling)
    return entries
