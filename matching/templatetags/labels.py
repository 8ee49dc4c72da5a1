"""Filters that map stored values to the labels, symbols and CSS classes that examiners see."""

from django import template
from django.contrib.auth.models import User
from django.utils.html import format_html
from django.utils.safestring import SafeString

from matching.common.user_names import format_user_name
from matching.engine.charts.comparison import Outcome
from matching.engine.types.enums import Term
from matching.engine.types.ranking import Verdict
from matching.models import Case, Comparison
from matching.models.searches import CURRENT_VERDICT_CHOICES, IDENTIFIED_ELSEWHERE, OUTDATED
from matching.reports.probability_text import format_probability, format_threshold

register = template.Library()
register.filter(format_probability)
register.filter(format_threshold)

# A status here is a case's status or a search's verdict; their values are disjoint.
STATUS_LABELS = {**dict(Case.Status.choices), **dict(CURRENT_VERDICT_CHOICES), "withheld": "Withheld for your review"}
STATUS_CSS_CLASSES: dict[str, str] = {
    Case.Status.IN_REVIEW: "warn",
    Case.Status.IDENTIFIED: "good",
    Case.Status.ACCEPTED: "good",
    Case.Status.RELEASED: "good",
    Verdict.CREDIBLE: "good",
    Verdict.AMBIGUOUS: "warn",
    Verdict.CONFLICT: "warn",
    Verdict.COPY: "bad",
    OUTDATED: "warn",
    IDENTIFIED_ELSEWHERE: "warn",
}
OUTCOME_CSS_CLASSES: dict[str, str] = {
    Outcome.CONCORDANT: "good",
    Outcome.EXPLAINABLE: "warn",
    Outcome.UNEXPLAINABLE: "bad",
}
OUTCOME_SYMBOLS: dict[str, str] = {Outcome.CONCORDANT: "=", Outcome.EXPLAINABLE: "→", Outcome.UNEXPLAINABLE: "≠"}
TERM_LABELS: dict[str, str] = {
    Term.FINE_DETAIL: "Fine detail",
    Term.LOCAL_ANATOMY: "Local anatomy",
    Term.RESTORATIONS: "Dental work",
    Term.DISTORTION: "Distortion",
    Term.CONTOURS: "Tooth contours",
    Term.METAL: "Metal shapes (ranked, but no evidence)",
    Term.BRANCH_SIMILARITY: "Branches across the heartbeat",
    Term.BASELINE: "Baseline",
    Term.POSE_PENALTY: "Unusual pose",
    Term.COHORT_NORMALIZATION: "Compared with the other subjects",
    Term.RECORD_SIZE: "Number of AM images",
    Term.BEAM_SEARCH: "Views and beam angles tried",
    Term.CONTOUR_DISTANCE: "Contour distance",
    Term.RESTORATION_DISTANCE: "Dental work mismatch",
    Term.FUSED_DISTANCE: "Fused distance",
    Term.IMAGE_DISTANCE: "Image distance",
    Term.LBP_DISTANCE: "LBP distance",
}


@register.filter
def format_name(user: User | None) -> str:
    """Return the display name of `user`, or "" if there is none."""
    return format_user_name(user) if user else ""


@register.filter
def get_status_label(status: str) -> str:
    return str(STATUS_LABELS[status])


@register.filter
def render_status_tag(status: str | None) -> SafeString:
    """Render a case's status or a search's verdict as a tag. An empty `status` means that there is no search."""
    if not status:
        return format_html('<span class="muted small">{}</span>', "Not searched")
    return format_html('<span class="tag {}">{}</span>', STATUS_CSS_CLASSES.get(status, ""), STATUS_LABELS[status])


@register.filter
def get_comparison_state_label(state: str) -> str:
    return str(Comparison.State(state).label)


@register.filter
def get_outcome_css_class(outcome: str) -> str:
    return OUTCOME_CSS_CLASSES.get(outcome, "")


@register.filter
def get_outcome_symbol(outcome: str) -> str:
    return OUTCOME_SYMBOLS.get(outcome, "")


@register.filter
def get_term_label(term: str) -> str:
    """Return the caption of a key of `Match.terms`, or the key itself if this version does not define it."""
    return TERM_LABELS.get(term, term)
