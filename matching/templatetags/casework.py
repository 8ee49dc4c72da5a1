"""Chart and comparison panels of the case, subject, result and worklist pages. Query counts are constant."""

from typing import Any

from django import template
from django.contrib.auth.models import User

from matching.engine.charts.history import compute_latest_findings, compute_latest_mouth
from matching.models import Case, Role, Search, Subject
from matching.presenters.notation import get_active_notation
from matching.presenters.odontogram import build_odontogram
from matching.reports.chart_entries import list_detail_facts, list_history_facts
from matching.services.comparison import notices, review, tooth_table
from matching.services.core import access, blinding
from matching.services.records import dental_ages, fragment_links
from matching.services.search import chart_search

register = template.Library()

MAX_CHART_CANDIDATES = 8
MAX_PENDING_COMPARISONS = 50


@register.inclusion_tag("charts/panel.html", takes_context=True)
def render_chart_panel(context: template.RequestContext, owner: Case | Subject) -> dict[str, Any]:
    """Render the latest findings of `owner` as an odontogram, with links to its charts."""
    charts = list(owner.charts.active())
    records = [chart.record for chart in charts]
    findings = compute_latest_findings(records)
    mouth = compute_latest_mouth(records)
    notation = get_active_notation()
    antemortem = isinstance(owner, Subject)
    return {
        **_build_access_context(context["user"], owner),
        "charts": charts,
        "unconfirmed_count": sum(not finding.confirmed for finding in findings.values()),
        "odontogram": build_odontogram(findings, notation, mouth=mouth, antemortem=antemortem) if charts else None,
        "detail_facts": list_detail_facts(findings, mouth, notation, antemortem=antemortem),
        "history_facts": list_history_facts(records, notation),
        "dental_age": dental_ages.describe_dental_age(owner) if isinstance(owner, Case) else "",
    }


@register.inclusion_tag("comparisons/panel.html", takes_context=True)
def render_comparison_panel(context: template.RequestContext, owner: Case | Subject) -> dict[str, Any]:
    """Render the comparisons of `owner` and, for a case, its linked fragments."""
    user = context["user"]
    return {
        **_build_access_context(user, owner),
        "user": user,
        "comparisons": tooth_table.list_visible_comparisons(user, owner),
        "fragments": fragment_links.list_linked_fragments(owner, user) if isinstance(owner, Case) else [],
    }


@register.inclusion_tag("charts/candidates.html", takes_context=True)
def render_chart_candidates(context: template.RequestContext, search: Search) -> dict[str, Any]:
    """Render the subjects that `search` omitted because they have no radiographs, ranked by chart."""
    if blinding.is_blinded(context["user"], search.case):
        return {}
    result = chart_search.search_by_chart(
        search.case, narrowed=search.narrowed, without_radiographs=True, limit=MAX_CHART_CANDIDATES
    )
    return {"case": search.case, "result": result}


@register.inclusion_tag("comparisons/pending.html", takes_context=True)
def render_pending_comparisons(context: template.RequestContext) -> dict[str, Any]:
    """Render the comparisons that need the user's action, and the user's notices."""
    user = context["user"]
    return {
        "comparisons": review.list_pending_comparisons(user)[:MAX_PENDING_COMPARISONS],
        "notices": notices.list_notices(user),
    }


def _build_access_context(user: User, owner: Case | Subject) -> dict[str, Any]:
    return {
        "owner": owner,
        "is_examiner": access.has_role(user, owner, Role.EXAMINER),
        "is_blinded": isinstance(owner, Case) and blinding.is_blinded(user, owner),
    }
