"""URLs of a radiograph's pixels."""

from django.urls import reverse

from matching.engine.types.orientation import Orientation
from matching.models import Case, Radiograph

# The URL states the orientation, so an image stays registered with its outlines if the radiograph is rotated later.
ORIENTATION_PARAMETER = "lying"
ORIENTATION_BY_CODE = {
    f"{turns}{mirror_suffix}{negative_suffix}": Orientation(turns, mirrored, negative)
    for turns in range(4)
    for mirrored, mirror_suffix in ((False, ""), (True, "m"))
    for negative, negative_suffix in ((False, ""), (True, "n"))
}
_CODE_BY_ORIENTATION = {orientation: code for code, orientation in ORIENTATION_BY_CODE.items()}


def build_image_url(
    route_name: str, radiograph: Radiograph, orientation: Orientation, *, frame: int = 0, case: Case | None = None
) -> str:
    """Return the URL at which `route_name` serves `radiograph`. With `case`, the view is logged under that case."""
    query = {ORIENTATION_PARAMETER: _CODE_BY_ORIENTATION[orientation]}
    if frame:
        query["frame"] = str(frame)
    if case:
        query["case"] = str(case.uuid)
    return reverse(route_name, args=[radiograph.uuid], query=query)
