"""Starting a search, polling its progress, and showing its result."""

from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from matching.engine.types.dentition import Tooth
from matching.engine.types.enums import Modality
from matching.engine.types.orientation import Orientation
from matching.engine.types.ranking import Method
from matching.forms.searches import SearchForm
from matching.models import Candidate, Case, Match, Radiograph, Role, Search, Subject
from matching.presenters.agreement import ToothAgreement, summarize_agreement
from matching.reports.explanation import ADVICE_BY_VERDICT
from matching.reports.limitations import CT_LIMITATION
from matching.reports.modality_scores import MODALITY_LABELS
from matching.services.analysis import scan_processing
from matching.services.audit import reads
from matching.services.core import access, blinding
from matching.services.records import identified_subjects
from matching.services.search import current_verdicts, search_requests
from matching.views.http import Request, redirect_page

MIN_BAR_SCALE = 12.0  # about a credible score, so that the best of several weak scores does not fill its bar
UNNUMBERED_SORT_KEY = 99  # greater than every FDI number


@require_POST
def start_search(request: Request, uuid: UUID) -> HttpResponse:
    """Enqueue a search for a case, or render the form's errors with status 422."""
    case = access.get_authorized_object(request.user, Case, uuid, Role.EXAMINER)
    form = SearchForm(case, request.POST)
    if form.is_valid() and not _has_evidence(case):
        form.add_error(None, "There is nothing to search with yet. Add a radiograph or a chart first.")
    if form.errors:
        context = {"case": case, "form": form}
        return render(request, "searches/form.html", context, status=HTTPStatus.UNPROCESSABLE_ENTITY)
    search = search_requests.request_search(
        case,
        by=request.user,
        method=form.cleaned_data["method"],
        named_subjects=form.cleaned_data["named"],
        narrowed=form.cleaned_data["narrowed"],
    )
    return redirect_page(request, search.get_absolute_url())


@require_POST
def repeat_search(request: Request, uuid: UUID) -> HttpResponse:
    """Enqueue a search with the options of an earlier one, without any named subjects that are now out of scope."""
    previous = _load_search(request, uuid)
    search = search_requests.request_search(
        previous.case,
        by=request.user,
        method=Method(previous.method),
        named_subjects=previous.named.filter(pk__in=access.get_subjects_in_scope(previous.incident)),
        narrowed=previous.narrowed,
    )
    return redirect_page(request, search.get_absolute_url())


def poll_progress(request: Request, uuid: UUID) -> HttpResponse:
    """Render the progress of a search's job, or reload the page if the job has ended."""
    search = _load_search(request, uuid)
    if search.repeat_of_id and search.finished_at:  # the page of the incomplete search also polls its repeat
        return redirect_page(request, search.get_absolute_url())
    if not (search.job and search.job.is_pending):
        return HttpResponseClientRefresh()
    return render(request, "parts/job.html", {"job": search.job})


def show_result(request: Request, uuid: UUID) -> HttpResponse:
    """Show the verdict and the candidates. Only the first candidate's evidence is rendered with the page."""
    user = request.user
    search = _load_search(request, uuid)
    context = {"search": search, "case": search.case, "can_edit": access.has_role(user, search, Role.EXAMINER)}
    if not search.finished_at:
        return render(request, "searches/waiting.html", context)
    all_candidates = reads.view_candidates(user, search)
    ranked_subjects = {candidate.subject for candidate in all_candidates}
    named_subjects = list(search.named.filter(pk__in=access.get_subjects(user)))
    candidates = [candidate for candidate in all_candidates if not _is_left_out(candidate, named_subjects)]
    identified_candidates = [candidate for candidate in all_candidates if candidate not in candidates]
    identifying_cases = identified_subjects.find_identifying_cases(user, [subject.pk for subject in ranked_subjects])
    scores = [score.score for candidate in candidates for score in candidate.get_modality_scores()]
    radiographs = Radiograph.objects.active().filter_by_owner(search.case)
    current_analysis_ids = set(radiographs.exclude(analysis=None).values_list("analysis", flat=True))
    searched_analysis_ids = set(search.pm_analyses.values_list("pk", flat=True))
    context |= {
        "candidates": candidates,
        "identified_candidates": [
            (candidate, identifying_cases.get(candidate.subject_id, [])) for candidate in identified_candidates
        ],
        "rankings": _build_rankings(search, candidates),
        "explanation": current_verdicts.explain_searches(user, [search.pk]).get(search.pk, ""),
        "advice": ADVICE_BY_VERDICT.get(search.verdict, ""),
        "ct_limitation": CT_LIMITATION if _uses_scan(search) else "",
        "bar_scale": max([MIN_BAR_SCALE, *scores]),
        "named_subjects": named_subjects,
        "unranked_named_subjects": [subject for subject in named_subjects if subject not in ranked_subjects],
        "unsearchable_radiographs": radiographs.exclude(problem="").select_related("exhibit"),
        "has_changed_radiographs": current_analysis_ids != searched_analysis_ids,
        "evidence": _build_evidence(candidates[0]) if candidates else [],
    }
    return render(request, "searches/result.html", context)


def show_evidence(request: Request, uuid: UUID) -> HttpResponse:
    """Render the matches of the candidate with `uuid`, as a fragment of the result page."""
    candidates = Candidate.objects.select_related("search__case__incident", "subject")
    candidate = access.get_authorized_object(request.user, candidates, uuid)
    access.require_role(request.user, candidate.subject)
    blinding.require_unblinded(request.user, candidate.case)
    context = {
        "case": candidate.case,
        "evidence": _build_evidence(candidate),
        "can_edit": access.has_role(request.user, candidate, Role.EXAMINER),
    }
    return render(request, "searches/evidence.html", context)


def _is_left_out(candidate: Any, named_subjects: list[Subject]) -> bool:
    """Return whether `candidate` leaves the ranking: it is identified as another body, and was not named."""
    return bool(candidate.identified_elsewhere) and candidate.subject not in named_subjects


def _has_evidence(case: Case) -> bool:
    """Return whether `case` has a radiograph, a chart, or a CT whose radiographs are still to be derived."""
    radiographs = Radiograph.objects.active().filter_by_owner(case)
    unprocessed_scans = scan_processing.filter_unprocessed(Case.objects.filter(pk=case.pk))
    return radiographs.exists() or case.charts.exists() or unprocessed_scans.exists()


def _load_search(request: Request, uuid: UUID) -> Search:
    searches = Search.objects.select_related("case__incident", "job", "requested_by").defer("am_analyses")
    search: Search = access.get_authorized_object(request.user, current_verdicts.annotate_searches(searches), uuid)
    blinding.require_unblinded(request.user, search.case)
    return search


def _uses_scan(search: Search) -> bool:
    """Return whether the case, or any listed candidate, was compared through radiographs derived from a CT."""
    has_am_scan = search.candidates.filter(matches__am__radiograph__projection__isnull=False).exists()
    return has_am_scan or search.pm_analyses.filter(radiograph__projection__isnull=False).exists()


def _build_rankings(search: Search, candidates: list[Candidate]) -> list[dict[str, Any]]:
    """Return one list for each modality, sorted by that modality's score."""
    all_entries = [(candidate, score) for candidate in candidates for score in candidate.get_modality_scores()]
    if len(search.modalities) < 2:
        return [
            {
                "entries": all_entries,
                "threshold": search.threshold,
                "min_reportable_probability": search.min_reportable_probability,
            }
        ]
    rankings = []
    for modality in search.get_modalities():
        entries = [(candidate, score) for candidate, score in all_entries if score.modality == modality]
        entries.sort(key=lambda entry: -entry[1].score)
        summary = search.modalities[modality]
        rankings.append(
            {
                **summary,
                "label": MODALITY_LABELS[modality],
                "entries": entries,
                "min_reportable_probability": summary["chance_floor"],
            }
        )
    return rankings


def _build_evidence(candidate: Candidate) -> list[dict[str, Any]]:
    """Return the matches of `candidate` with their flags: dental before angiographic, then by descending score."""
    matches = candidate.matches.select_related(
        "pm__radiograph__exhibit", "pm__radiograph__analysis", "am__radiograph__exhibit", "am__radiograph__analysis"
    )
    contradicting_ids = set(matches.filter(current_verdicts.CONTRADICTS_SIDES).values_list("pk", flat=True))
    retired_ids = set(matches.filter(current_verdicts.HAS_RETIRED_RADIOGRAPH).values_list("pk", flat=True))
    return [
        {
            "match": match,
            "tooth_pairs": _list_tooth_pairs(match),
            "agreement": _list_agreement(match),
            "is_reoriented": match.orientation != Orientation(),
            "contradicts_sides": match.pk in contradicting_ids,
            "is_retired": match.pk in retired_ids,
        }
        for match in matches.order_by("-modality", "-score")
    ]


def _list_agreement(match: Match) -> list[ToothAgreement]:
    """Return the teeth that carry `match`. A copy or a match at the level of chance has none."""
    regions = match.to_engine_match().regions
    is_evidence = not match.copy and match.score >= current_verdicts.MIN_CONTRIBUTING_SCORE
    if match.modality != Modality.DENTAL or regions is None or not is_evidence:
        return []
    return summarize_agreement(regions, match.am.dentition)


def _list_tooth_pairs(match: Match) -> list[tuple[Tooth, Tooth]]:
    """Return the (PM, AM) teeth of `match` by AM number. PM teeth are numbered in the matched orientation."""
    pm_teeth = match.pm.dentition.reorient(match.orientation, match.pm.size).teeth
    am_teeth = match.am.dentition.teeth
    tooth_pairs = [(pm_teeth[pm_index], am_teeth[am_index]) for pm_index, am_index in match.teeth]
    return sorted(tooth_pairs, key=lambda pair: pair[1].fdi or UNNUMBERED_SORT_KEY)
