"""Routes for CT scans."""

from django.urls import path

from matching.views import scans

urlpatterns = [
    path("scans/<uuid:uuid>/", scans.show_scan, name="scan"),
    path("scans/<uuid:uuid>/progress/", scans.poll_progress, name="scan-progress"),
    path("scans/<uuid:uuid>/radiographs/", scans.poll_views, name="scan-radiographs"),
    path("scans/<uuid:uuid>/voxels", scans.serve_voxels, name="scan-voxels"),
]
