"""Routes for an incident's match list."""

from django.urls import path

from matching.models import Duplicate, Overlap
from matching.views import match_list

urlpatterns = [
    path("incidents/<uuid:uuid>/board/", match_list.show_match_list, name="board"),
    path("incidents/<uuid:uuid>/board/progress/", match_list.poll_progress, name="board-progress"),
    path("incidents/<uuid:uuid>/board/search/", match_list.start_reconciliation, name="board-search"),
    path("cases/<uuid:case_uuid>/set-aside/<uuid:subject_uuid>/", match_list.dismiss_pair, name="board-set-aside"),
    path("set-aside/<uuid:uuid>/put-back/", match_list.reinstate_pair, name="board-put-back"),
    path("duplicates/<uuid:uuid>/", match_list.update_similar_pair, {"model": Duplicate}, name="board-duplicate"),
    path("overlaps/<uuid:uuid>/", match_list.update_similar_pair, {"model": Overlap}, name="board-overlap"),
]
