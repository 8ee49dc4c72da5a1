"""The comparison of a case with a subject: subject selection, the tooth table, and the opinion form."""

from collections import Counter
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from matching.engine.charts.comparison import Outcome
from matching.engine.charts.findings import Status
from matching.engine.charts.history import compute_latest_findings, compute_latest_mouth
from matching.engine.charts.mouth_comparison import compare_mouths
from matching.engine.charts.notation import get_tooth_name
from matching.forms.base import validate_form
from matching.forms.comparisons import FindingOverrideForm, OpinionForm, ReviewRequestForm
from matching.models import Case, Comparison, Role, Subject
from matching.models.conclusions import CONCLUSION_DEFINITIONS, CONCLUSIONS_BY_SCALE
from matching.presenters.notation import get_active_notation
from matching.presenters.odontogram import build_odontogram
from matching.reports.chart_entries import list_history_facts, parse_chart_entries
from matching.reports.contents import ReportContents, ToothRow
from matching.services.audit import reads
from matching.services.comparison import (
    notices,
    pair_cards,
    previews,
    record_changes,
    review,
    search_facts,
    single_signature,
    tooth_table,
)
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.core import access, blinding
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.records import subject_lookup
from matching.views.http import Request, get_post_data, get_required_role
from matching.views.report_files import render_preview

MAX_SUBJECT_CHOICES = 30


@require_safe
def choose_subject(request: Request, uuid: UUID) -> HttpResponse:
    """List the subjects in the scope of a case's incident whose name or reference matches the `q` parameter."""
    case = access.get_authorized_object(request.user, Case, uuid)
    subjects = subject_lookup.filter_by_name(access.get_subjects_in_scope(case.incident), request.GET.get("q", ""))
    context = {
        "case": case,
        "subjects": subjects.order_by("reference", "pk")[:MAX_SUBJECT_CHOICES],
        "can_edit": access.has_role(request.user, case, Role.EXAMINER),
        "max_subject_count": MAX_SUBJECT_CHOICES,
    }
    return render(request, "comparisons/choose.html", context)


def show_comparison(request: Request, case_uuid: UUID, subject_uuid: UUID) -> HttpResponse:
    """Show a comparison. POST submits the user's first opinion, or their review if they are the reviewer."""
    user = request.user
    comparison = load_comparison(request, case_uuid, subject_uuid)
    evidence = EvidenceSet.load(comparison.case, comparison.subject)
    is_reviewer = _is_reviewer(comparison, user)
    is_examiner = access.has_role(user, comparison, Role.EXAMINER)
    form = _build_opinion_form(request, comparison)
    if form.is_valid():
        try:
            return _submit_opinion(request, comparison, form, is_reviewer=is_reviewer)
        except ServiceError as error:
            form.add_error(None, str(error))
            comparison = tooth_table.get_comparison(comparison.case, comparison.subject)
    reads.log_comparison_view(user, comparison)

    snapshots = list(comparison.snapshots.order_by("-number")) if comparison.pk and not is_reviewer else []
    signed_report = snapshots[0].contents if comparison.state == Comparison.State.SIGNED else None
    editable = is_examiner and comparison.is_editable_by(user)
    conclusions = CONCLUSIONS_BY_SCALE[comparison.incident.scale]
    records = evidence.records
    context = {
        **_build_table_context(request, comparison, evidence, signed_report, editable=editable),
        **_build_signing_context(comparison, user),
        "form": form,
        "cards": pair_cards.list_cards(comparison, evidence, user),
        "photographs": [image for image in evidence.images if image.is_photograph],
        "conclusions": [(conclusion, CONCLUSION_DEFINITIONS[conclusion]) for conclusion in conclusions],
        "facts_by_side": {"pm": records["case"] + records["request"], "am": records["subject"]},
        "signed_report": signed_report,
        "snapshots": snapshots,
        "has_changed_records": review.has_changed_records(comparison, evidence),
        "changes": record_changes.list_changes(comparison, evidence, get_active_notation()),
        "stall_reason": notices.get_stall_reason(comparison),
        "dropped_amendments": comparison.droppedamendments.select_related("author", "dropped_by") if snapshots else [],
        "amendment_author": review.get_amendment_author(comparison),
        "can_drop_amendment": review.can_drop_amendment(comparison, user),
        "opinions": [] if signed_report else review.list_visible_opinions(comparison, user),
        "is_reviewer": is_reviewer,
        "is_examiner": is_examiner,
        "can_end_review": review.can_end_review(comparison, user),
    }
    return render(request, "comparisons/comparison.html", context)


@require_POST
def preview_report(request: Request, case_uuid: UUID, subject_uuid: UUID) -> HttpResponse:
    """Return the watermarked report that the posted opinion form would give."""
    comparison = load_comparison(request, case_uuid, subject_uuid)
    form = _build_opinion_form(request, comparison)
    reviewer = validate_form(form).get("reviewer")
    if _is_reviewer(comparison, request.user):
        _require_review_form(request)
        sign_label = "Sign my review"
    else:
        sign_label = "Sign and ask for review" if reviewer else "Sign without review"
    case, subject = comparison.case, comparison.subject
    pdf = previews.render_preview(case, subject, form.submission, by=request.user, reviewer=reviewer)
    return render_preview(request, pdf, sign_label=sign_label)


@require_POST
def override_outcome(request: Request, case_uuid: UUID, subject_uuid: UUID) -> HttpResponse:
    """Set the user's outcome for one tooth. An empty `outcome` removes the override."""
    comparison = load_comparison(request, case_uuid, subject_uuid)
    data = validate_form(FindingOverrideForm(request.POST))
    tooth_table.override_outcome(
        comparison.case,
        comparison.subject,
        data["tooth"],
        Outcome(data["outcome"]) if data["outcome"] else None,
        by=request.user,
        reason=data["reason"],
        evidence_sha256=data["basis"],
    )
    comparison = tooth_table.get_comparison(comparison.case, comparison.subject)
    if not request.htmx:
        return redirect(comparison)
    evidence = EvidenceSet.load(comparison.case, comparison.subject)
    context = _build_table_context(request, comparison, evidence, None, editable=True)
    return render(request, "comparisons/table.html", {**context, "focused_tooth": data["tooth"]})


def load_comparison(request: Request, case_uuid: UUID, subject_uuid: UUID) -> Comparison:
    cases = Case.objects.select_related("incident")
    case = access.get_authorized_object(request.user, cases, case_uuid, get_required_role(request))
    subject = access.get_authorized_object(request.user, Subject, subject_uuid)
    comparison = tooth_table.get_comparison(case, subject)
    tooth_table.require_visible(comparison, request.user)
    return comparison


def _is_reviewer(comparison: Comparison, user: User) -> bool:
    return comparison.is_under_review and comparison.reviewer_id == user.pk


def _build_opinion_form(request: Request, comparison: Comparison) -> OpinionForm:
    is_reviewer = _is_reviewer(comparison, request.user)
    candidacies = comparison.subject.candidacies.filter(search__case=comparison.case)
    return OpinionForm(
        get_post_data(request),
        initial={"relies_on_search": candidacies.exists},
        scale=comparison.incident.scale,
        reviewers=None if is_reviewer else review.list_eligible_reviewers(comparison.case, request.user),
        may_sign_alone=not single_signature.get_refusal(comparison),
    )


def _build_signing_context(comparison: Comparison, user: User) -> dict[str, Any]:
    """Return what the opinion form and the request for a later review need. A reviewer sees neither's extras."""
    if _is_reviewer(comparison, user):
        return {}
    context: dict[str, Any] = {
        "has_searches": search_facts.has_searches(comparison.case),
        "has_colleagues": review.list_eligible_reviewers(comparison.case, user).exists(),
        "single_signature_refusal": single_signature.get_refusal(comparison),
    }
    if comparison.examiner and single_signature.is_reviewable(comparison):
        reviewers = review.list_eligible_reviewers(comparison.case, comparison.examiner)
        context["review_request_form"] = ReviewRequestForm(reviewers=reviewers)
    return context


def _require_review_form(request: Request) -> None:
    if "reviewer" in request.POST:  # a first-opinion form, rendered before this user became the reviewer
        raise ConflictError("A colleague has concluded meanwhile, and has asked you to review. Reload to do so.")


def _submit_opinion(request: Request, comparison: Comparison, form: OpinionForm, *, is_reviewer: bool) -> HttpResponse:
    case = comparison.case
    if not is_reviewer:
        if reviewer := form.cleaned_data["reviewer"]:
            review.submit_first_opinion(case, comparison.subject, form.submission, by=request.user, reviewer=reviewer)
        else:
            single_signature.sign_alone(case, comparison.subject, form.submission, by=request.user)
        return redirect(comparison)
    _require_review_form(request)
    review.submit_review(comparison, form.submission, by=request.user)
    if not blinding.is_blinded(request.user, case):
        return redirect(comparison)
    messages.info(request, "Your opinion is recorded. You will see the outcome after your other review of this case.")
    return redirect(case)


def _build_table_context(
    request: Request,
    comparison: Comparison,
    evidence: EvidenceSet,
    signed_report: ReportContents | None,
    *,
    editable: bool,
) -> dict[str, Any]:
    """Return the context of comparisons/table.html, from `signed_report` if given and otherwise from `evidence`."""
    if signed_report:
        rows = signed_report["rows"]
        chart_entries = signed_report["charts"]
    else:
        rows = tooth_table.build_table(comparison, evidence, _get_visible_author_ids(comparison, request.user))
        chart_entries = evidence.list_chart_entries()
    am_records = parse_chart_entries(chart_entries, "AM")
    pm_records = parse_chart_entries(chart_entries, "PM")
    am_findings, pm_findings = map(compute_latest_findings, (am_records, pm_records))
    am_mouth, pm_mouth = map(compute_latest_mouth, (am_records, pm_records))
    outcomes = {row["tooth"]: tooth_table.get_effective_outcome(row) for row in rows}
    outcome_counts = Counter(outcomes.values())
    uncharted_sides = [side for side, findings in (("PM", pm_findings), ("AM", am_findings)) if not findings]
    notation = get_active_notation()
    return {
        "comparison": comparison,
        "evidence_sha256": evidence.sha256,
        "editable": editable,
        "uncharted_sides": [] if comparison.is_under_review else uncharted_sides,
        "can_chart_am": lambda: access.has_role(request.user, comparison.subject, Role.EXAMINER),
        "rows": [_build_row_context(row, outcomes[row["tooth"]]) for row in rows],
        "outcome_counts": [(outcome, outcome_counts[outcome]) for outcome in Outcome],
        "am_odontogram": build_odontogram(am_findings, notation, mouth=am_mouth, antemortem=True, outcomes=outcomes),
        "pm_odontogram": build_odontogram(pm_findings, notation, mouth=pm_mouth, outcomes=outcomes),
        "mouth_rows": compare_mouths(am_mouth, pm_mouth),
        "history_facts": list_history_facts(am_records, notation),
    }


def _get_visible_author_ids(comparison: Comparison, user: User) -> set[int | None]:
    """Return the ids of the users whose overrides `user` sees: their own, and both examiners' after a disagreement."""
    examiner_ids = {comparison.examiner_id, comparison.reviewer_id}
    if comparison.state == Comparison.State.DISAGREED and user.pk in examiner_ids:
        return examiner_ids
    return {user.pk}


def _build_row_context(row: ToothRow, effective_outcome: str) -> dict[str, Any]:
    return {
        **row,
        "name": get_tooth_name(row["tooth"]),
        "effective_outcome": effective_outcome,
        "is_blank": row["am"] == row["pm"] == Status.UNKNOWN and not row["overrulings"],
    }
