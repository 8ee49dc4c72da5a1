"""Reads that the custody log records as views or searches."""

from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import QuerySet

from matching.models import Candidate, Case, Comparison, ConcordancePoint, EventAction, Radiograph, Role, Search
from matching.models.base import ModelT
from matching.services.comparison import image_annotations
from matching.services.comparison.image_annotations import RadiographPair
from matching.services.core import access, blinding, custody_log
from matching.services.intake.sheet_splitting import Sheet
from matching.services.search import chart_search, current_verdicts


def view_record(user: User, source: type[ModelT] | QuerySet[ModelT], uuid: UUID, role: Role = Role.VIEWER) -> ModelT:
    """Return the record with `uuid`, authorized as by `access.get_authorized_object`, and log the view."""
    record = access.get_authorized_object(user, source, uuid, role)
    custody_log.record_view(user, record)
    return record


def log_image_view(user: User, radiograph: Radiograph, case: Case | None, *, is_full_resolution: bool = False) -> None:
    """Log a view of the pixels of `radiograph`. An AM radiograph's event is also filed under `case`, if given.

    A view at full resolution is logged with the pixels' digest, by which a report tells what its signers opened.
    """
    digest = radiograph.pixels if is_full_resolution else ""
    custody_log.record_view(user, radiograph, case=radiograph.exhibit.case or case, digest=digest)


def log_comparison_view(user: User, comparison: Comparison) -> None:
    """Log a view of `comparison`, or of its subject if the comparison has not been saved."""
    target = comparison if comparison.pk else comparison.subject
    custody_log.record_view(user, target, case=comparison.case)


def view_concordance_points(user: User, pair: RadiographPair) -> QuerySet[ConcordancePoint]:
    """Return the points of the pair's case and subject that `user` may see, and log a view of the subject."""
    custody_log.record_view(user, pair.subject, case=pair.case)
    return image_annotations.list_visible_markings(ConcordancePoint, pair.case, pair.subject, user)


def view_sheet(user: User, sheet: Sheet) -> bytes:
    """Return `sheet` as a JPEG, and log a view of its exhibit."""
    custody_log.record_view(user, sheet.exhibit)
    return sheet.render_jpeg()


def view_candidates(user: User, search: Search) -> list[Candidate]:
    """Return the annotated candidates of `search` that `user` may see, and log a view of the search."""
    custody_log.record_view(user, search)
    candidates = current_verdicts.annotate_candidates(search.candidates.select_related("subject"))
    # The incident may have stopped searching the standing records since this search.
    return list(candidates.filter(subject__in=access.get_subjects(user)))


def run_chart_search(user: User, case: Case, *, narrowed: bool) -> chart_search.ChartResult:
    """Rank the AM charts against the chart of `case`, and log the search if there were findings to search with."""
    blinding.require_unblinded(user, case)
    result = chart_search.search_by_chart(case, narrowed=narrowed)
    if result.has_findings:
        custody_log.record_event(user, EventAction.SEARCHED_BY_CHART, case)
    return result
