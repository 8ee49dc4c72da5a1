"""Routes for uploads, exhibits, sheets and orientation."""

from django.urls import path

from matching.models import Case, Subject
from matching.views import exhibits, radiographs, reorientation, sheets
from matching.views.http import handle_not_found

urlpatterns = [
    # Django's "view on site" would resolve any primary key to its record's URL without authorization.
    path("admin/r/<path:suffix>", lambda request, suffix: handle_not_found(request, LookupError(suffix))),
    path("subjects/<uuid:uuid>/exhibits/", exhibits.list_exhibits, {"model": Subject}, name="am-exhibits"),
    path("subjects/<uuid:uuid>/upload/", exhibits.upload_files, {"model": Subject}, name="am-upload"),
    path("cases/<uuid:uuid>/exhibits/", exhibits.list_exhibits, {"model": Case}, name="pm-exhibits"),
    path("cases/<uuid:uuid>/upload/", exhibits.upload_files, {"model": Case}, name="pm-upload"),
    path("exhibits/<uuid:uuid>/original", exhibits.download_original, name="exhibit-original"),
    path("exhibits/<uuid:uuid>/patient/", exhibits.resolve_patient_mismatch, name="exhibit-answer"),
    path("exhibits/<uuid:uuid>/retire/", exhibits.retire_exhibit, name="exhibit-retire"),
    path("exhibits/<uuid:uuid>/restore/", exhibits.restore_exhibit, name="exhibit-restore"),
    path("exhibits/<uuid:uuid>/pages/<int:page>/", sheets.split_sheet, name="exhibit-sheet"),
    path("radiographs/<uuid:uuid>/orientation/", reorientation.change_orientation, name="radiograph-orient"),
    path("radiographs/<uuid:uuid>/edit/", radiographs.edit_radiograph, name="radiograph-edit"),
    path("radiographs/<uuid:uuid>/photograph/", radiographs.convert_to_photograph, name="radiograph-convert"),
    path("matches/<uuid:uuid>/orientation/", reorientation.apply_matched_orientation, name="match-orient"),
]
