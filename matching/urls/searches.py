"""Routes for searches and their results."""

from django.urls import path

from matching.views import searches

urlpatterns = [
    path("cases/<uuid:uuid>/search/", searches.start_search, name="search-start"),
    path("searches/<uuid:uuid>/", searches.show_result, name="search"),
    path("searches/<uuid:uuid>/progress/", searches.poll_progress, name="search-progress"),
    path("searches/<uuid:uuid>/again/", searches.repeat_search, name="search-again"),
    path("candidates/<uuid:uuid>/", searches.show_evidence, name="candidate-evidence"),
]
