"""Saves, retires and proposes the dental charts of cases and subjects."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from matching.engine.charts.findings import (
    CROWN_EXAMINED,
    NO_INFORMATION,
    Finding,
    Findings,
    is_postmortem_only,
    serialize_findings,
)
from matching.engine.charts.history import DentalRecord, HistoryEntry, compute_latest_findings, serialize_history
from matching.engine.charts.history_text import parse_partial_date
from matching.engine.charts.mouth import DentureType, Mouth, serialize_mouth
from matching.engine.charts.notation import Notation, describe_teeth
from matching.engine.charts.proposal import propose_findings
from matching.engine.charts.search import summarize_chart
from matching.engine.types.dentition import Jaw
from matching.engine.types.enums import Modality
from matching.models import Case, Chart, EventAction, Radiograph, Subject
from matching.services.analysis import arrivals
from matching.services.core import custody_log, optimistic_locking, preferences
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.records import record_validation


def build_blank_chart(owner: Case | Subject) -> Chart:
    """Return an unsaved chart for `owner`, with no findings."""
    return Chart(case=owner) if isinstance(owner, Case) else Chart(subject=owner)


def get_latest_findings(owner: Case | Subject) -> dict[int, Finding]:
    """Return the most recent finding for each tooth in the active charts of `owner`, keyed by FDI number."""
    return merge_charts(owner.charts.active())


def merge_charts(charts: Iterable[Chart]) -> dict[int, Finding]:
    """Return the most recent finding for each tooth in `charts`, which belong to one owner."""
    return compute_latest_findings(chart.record for chart in charts)


def list_summaries(subjects: QuerySet[Subject]) -> list[tuple[int, str]]:
    """Return the (subject ID, summary) pairs of the active charts of `subjects`, for `rank_charts`.

    The entries of a history may fall between a subject's other charts, so such charts are merged into one summary.
    """
    charts = Chart.objects.active().filter(subject__in=subjects)
    histories = Chart.objects.active().filter(history__0__isnull=False)
    other_charts = Chart.objects.active().filter(subject=OuterRef("subject")).exclude(pk=OuterRef("pk"))
    interleaved_charts = charts.filter(subject__in=histories.filter(Exists(other_charts)).values("subject"))
    charts_by_subject = defaultdict[Any, list[Chart]](list)
    for chart in interleaved_charts:
        charts_by_subject[chart.subject_id].append(chart)
    summaries = [pair for pair in charts.values_list("subject", "summary") if pair[0] not in charts_by_subject]
    for subject_id, subject_charts in charts_by_subject.items():
        summaries.append((subject_id, summarize_chart(merge_charts(subject_charts))))
    return summaries


@transaction.atomic
def save_chart(
    chart: Chart,
    findings: Findings,
    *,
    by: User,
    version: int = 1,
    charted_on: date | None = None,
    source: str = "",
    mouth: Mouth | None = None,
) -> Chart:
    """Insert or update the examination `chart`, and return the saved row. Raise ConflictError on a concurrent edit.

    If `mouth` is None, the stored one is retained.
    """
    mouth = mouth or chart.record.mouth
    notation = preferences.get_notation(by)
    if chart.subject_id:
        _require_antemortem_findings(findings, chart.findings, notation)
    _require_no_teeth_under_dentures(findings, mouth, notation)
    record_validation.require_valid(chart, {"charted_on": charted_on})
    fields = {"charted_on": charted_on, "source": source, "mouth": serialize_mouth(mouth)}
    return _store_chart(chart, findings, fields, by=by, version=version)


@transaction.atomic
def save_history(
    chart: Chart, history: Sequence[HistoryEntry], *, by: User, version: int = 1, source: str = ""
) -> Chart:
    """Insert or update `chart` as a subject's treatment history, and return the saved row."""
    if not history:
        raise ServiceError("A treatment history needs at least one line.")
    last_date = parse_partial_date(max(entry.date for entry in history))
    birth_date = chart.subject.birth_date if chart.subject else None
    charted_on = max(last_date, birth_date or last_date)  # a year without a day may start before the birth in it
    findings = compute_latest_findings([DentalRecord(history=history)])
    fields = {"charted_on": charted_on, "source": source, "history": serialize_history(history)}
    return _store_chart(chart, findings, fields, by=by, version=version)


@transaction.atomic
def retire_chart(chart: Chart, *, by: User, version: int) -> None:
    optimistic_locking.save_changes(
        chart, by=by, version=version, action=EventAction.RETIRED, retired_at=timezone.now()
    )
    arrivals.record_chart_change(chart.owner)


def list_dental_radiographs(owner: Case | Subject) -> list[Radiograph]:
    """Return the active radiographs of `owner` whose current analysis is dental."""
    radiographs = Radiograph.objects.active().filter_by_owner(owner).filter(analysis__modality=Modality.DENTAL)
    return list(radiographs.select_related("analysis__radiograph", "exhibit"))


def propose_chart(
    owner: Case | Subject, findings: Findings, charted_on: date | None
) -> tuple[Findings, list[Radiograph]]:
    """Return `findings` extended with findings proposed from radiographs, and the radiographs that were used.

    For a subject with `charted_on`, only radiographs of that date or with no date are used.
    """
    radiographs = list_dental_radiographs(owner)
    if not radiographs:
        raise ServiceError("There is no analysed dental radiograph to propose a chart from.")
    if isinstance(owner, Subject) and charted_on:
        # A radiograph from another visit would assign its findings to the wrong date.
        dates = sorted({str(radiograph.taken_on) for radiograph in radiographs})
        radiographs = [radiograph for radiograph in radiographs if radiograph.taken_on in {charted_on, None}]
        if not radiographs:
            raise ServiceError(f"No radiograph is of {charted_on}. Those on file are of {', '.join(dates)}.")
    dentitions = [radiograph.analysis.dentition for radiograph in radiographs if radiograph.analysis]
    if not propose_findings(dentitions, {}):
        raise ServiceError("No tooth on the radiographs has a number yet. Number them there, or chart by hand.")
    return propose_findings(dentitions, findings), radiographs


def _require_antemortem_findings(findings: Findings, stored_findings: Findings, notation: Notation) -> None:
    """Raise ServiceError for a postmortem finding, unless it is stored: older AM charts use LOST for a bare root."""
    invalid_teeth = [
        tooth
        for tooth, finding in findings.items()
        if is_postmortem_only(finding) and not is_postmortem_only(stored_findings.get(tooth, NO_INFORMATION))
    ]
    if invalid_teeth:
        tooth_list = describe_teeth(invalid_teeth, notation)
        raise ServiceError(f"{tooth_list}: an AM chart cannot record burning, or loss after death.")


def _require_no_teeth_under_dentures(findings: Findings, mouth: Mouth, notation: Notation) -> None:
    complete_jaws = {jaw for jaw, denture in mouth.dentures.items() if denture.type is DentureType.COMPLETE}
    covered_teeth = [
        tooth
        for tooth, finding in findings.items()
        if Jaw.from_fdi(tooth) in complete_jaws and finding.status in CROWN_EXAMINED
    ]
    if covered_teeth:
        tooth_list = describe_teeth(covered_teeth, notation)
        raise ServiceError(f"{tooth_list}: a jaw with teeth has no complete denture. Is it a partial or overdenture?")


def _store_chart(chart: Chart, findings: Findings, fields: dict[str, Any], *, by: User, version: int) -> Chart:
    if chart.retired_at or chart.owner.retired_at:
        raise ServiceError("This record has been withdrawn, so its chart cannot be changed.")
    fields = fields | {"teeth": serialize_findings(findings), "summary": summarize_chart(findings), "saved_by": by}
    if chart.pk:
        optimistic_locking.save_changes(chart, by=by, version=version, **fields)
        arrivals.record_chart_change(chart.owner)
        return chart
    try:
        with transaction.atomic():
            chart = Chart.objects.create(case=chart.case, subject=chart.subject, **fields)
    except IntegrityError:
        raise ConflictError(
            "Someone else charted this case while you were working. Reload to see their chart."
        ) from None
    custody_log.record_event(by, EventAction.ADDED, chart)
    arrivals.record_chart_change(chart.owner)
    return chart
