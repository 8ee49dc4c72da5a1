"""Routes for radiograph images and the light box."""

from django.urls import path

from matching.views import corrections, lightbox, pixels

PAIR_PATH = "cases/<uuid:case_uuid>/light-box/<uuid:subject_uuid>"

urlpatterns = [
    path("radiographs/<uuid:uuid>/", corrections.show_radiograph, name="radiograph"),
    path("radiographs/<uuid:uuid>/outlines/", corrections.update_outlines, name="radiograph-correct"),
    path("radiographs/<uuid:uuid>/thumbnail.jpg", pixels.serve_thumbnail, name="radiograph-thumbnail"),
    path(
        "radiographs/<uuid:uuid>/outlined.jpg", pixels.serve_thumbnail, {"outlined": True}, name="radiograph-outlined"
    ),
    path("radiographs/<uuid:uuid>/display.jpg", pixels.serve_display_image, name="radiograph-display"),
    path("radiographs/<uuid:uuid>/samples", pixels.serve_samples, name="radiograph-samples"),
    path("radiographs/<uuid:uuid>/export/", pixels.log_figure_export, name="radiograph-export"),
    path(f"{PAIR_PATH}/", lightbox.show_light_box, name="light-box"),
    path(f"{PAIR_PATH}/alignment/", lightbox.handle_alignment, name="light-box-alignment"),
    path(f"{PAIR_PATH}/points/", lightbox.add_point, name="light-box-points"),
    path("points/<uuid:uuid>/", lightbox.update_point, name="concordance-point"),
]
