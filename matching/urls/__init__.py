"""URL configuration, with one module for each area of the application."""

from django.urls import include, path

urlpatterns = [
    path("", include("matching.urls.accounts")),
    path("", include("matching.urls.teams")),
    path("", include("matching.urls.searches")),
    path("", include("matching.urls.lightbox")),
    path("", include("matching.urls.match_list")),
    path("", include("matching.urls.casework")),
    path("", include("matching.urls.charts")),
    path("", include("matching.urls.intake")),
    path("", include("matching.urls.scans")),
]
