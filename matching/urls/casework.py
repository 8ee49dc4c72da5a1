"""Routes for charts, comparisons, reviews, reports and fragment links."""

from django.urls import path

from matching.models import Case, Subject
from matching.services.comparison import review as review_service
from matching.views import charts, comparisons, examinations, fragments, pair_cards, presumed_identity, review

PAIR_PATH = "cases/<uuid:case_uuid>/against/<uuid:subject_uuid>/"

urlpatterns = [
    path("cases/<uuid:uuid>/chart/", charts.create_chart, {"model": Case}, name="pm-chart"),
    path("subjects/<uuid:uuid>/chart/", charts.create_chart, {"model": Subject}, name="am-chart"),
    path("cases/<uuid:uuid>/codes/", charts.show_chart_codes, {"model": Case}, name="pm-codes"),
    path("subjects/<uuid:uuid>/codes/", charts.show_chart_codes, {"model": Subject}, name="am-codes"),
    path("charts/<uuid:uuid>/", charts.edit_chart, name="chart"),
    path("charts/<uuid:uuid>/retire/", charts.retire_chart, name="retire-chart"),
    path("cases/<uuid:uuid>/chart-search/", charts.search_by_chart, name="chart-search"),
    path("cases/<uuid:uuid>/against/", comparisons.choose_subject, name="choose-subject"),
    path("confirm/", presumed_identity.confirm_identity, name="confirm-identity"),
    path("cases/<uuid:uuid>/confirm/", presumed_identity.confirm_identity, name="case-confirm-identity"),
    path(f"{PAIR_PATH}pair/", pair_cards.show_pair_card, name="pair-card"),
    path(f"{PAIR_PATH}preview/", comparisons.preview_report, name="report-preview"),
    path(PAIR_PATH, comparisons.show_comparison, name="comparison"),
    path(f"{PAIR_PATH}overrule/", comparisons.override_outcome, name="overrule"),
    path(
        "comparisons/<uuid:uuid>/send-back/",
        review.apply_transition,
        {"transition": review_service.return_to_examiner},
        name="send-back",
    ),
    path(
        "comparisons/<uuid:uuid>/withdraw/",
        review.apply_transition,
        {"transition": review_service.end_review},
        name="withdraw",
    ),
    path("comparisons/<uuid:uuid>/request-review/", review.request_review, name="request-review"),
    path("comparisons/<uuid:uuid>/amend/", review.begin_amendment, name="amend"),
    path(
        "comparisons/<uuid:uuid>/amend/drop/",
        review.apply_transition,
        {"transition": review_service.drop_amendment},
        name="drop-amendment",
    ),
    path("comparisons/<uuid:uuid>/notices/dismiss/", review.dismiss_notices, name="dismiss-notices"),
    path("reports/<uuid:uuid>/report.pdf", review.download_report, name="report"),
    path("reports/<uuid:uuid>/snapshot.json", review.download_snapshot, name="snapshot"),
    path("cases/<uuid:uuid>/examination/", examinations.show_examination, name="examination"),
    path("cases/<uuid:uuid>/examination/preview/", examinations.preview_examination, name="examination-preview"),
    path(
        "examinations/<uuid:uuid>/report.pdf",
        examinations.download_examination,
        {"extension": "pdf"},
        name="examination-pdf",
    ),
    path(
        "examinations/<uuid:uuid>/snapshot.json",
        examinations.download_examination,
        {"extension": "json"},
        name="examination-snapshot",
    ),
    path("cases/<uuid:uuid>/fragments/link/", fragments.link_fragment, name="link-fragment"),
    path("cases/<uuid:uuid>/fragments/unlink/", fragments.unlink_fragment, name="unlink-fragment"),
]
