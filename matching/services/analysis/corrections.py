"""Validates, saves and discards manual corrections of tooth and restoration outlines."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction

from matching.engine.charts.notation import Notation, describe_teeth
from matching.engine.types.dentition import Dentition
from matching.engine.types.enums import Modality
from matching.engine.types.geometry import Image, Points, Size
from matching.models import Analysis, Correction, EventAction, Radiograph
from matching.services.analysis import analyzer
from matching.services.core import custody_log, preferences
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.storage import pixel_data

MAX_OUTLINE_COUNT = 200  # a child's panoramic shows at most 52 teeth
MAX_POINT_COUNT = 2000
MIN_OUTLINE_STD_PX = 0.25  # standard deviation of the points along the outline's minor axis


def save_correction(radiograph: Radiograph, outlines: Mapping[str, Any], *, based_on: str, by: User) -> Analysis:
    """Validate `outlines`, in the format of `Dentition.to_json`, and return a new analysis that uses them.

    `based_on` is the UUID of the analysis that the examiner edited. Raise ConflictError if it is no longer current.
    """
    analysis = radiograph.analysis
    if analysis is None or str(analysis.uuid) != based_on:
        raise ConflictError(
            "This radiograph was corrected, turned or analysed again while you were working on it, "
            "so your outlines were not saved. Open it in another tab to see the change."
        )
    if radiograph.retired_at:
        raise ConflictError("This radiograph has been cropped again or withdrawn, so your outlines were not saved.")
    if analysis.modality != Modality.DENTAL:
        raise ServiceError("Only teeth and dental work can be corrected.")
    try:
        dentition = Dentition.from_json(outlines)
    except ValueError as error:
        raise ServiceError(str(error)) from None
    clipped_dentition = _validate_dentition(dentition, analysis.size, preferences.get_notation(by))
    return analyzer.store_correction(analysis, clipped_dentition, by=by)


@transaction.atomic
def discard_correction(radiograph: Radiograph, *, based_on: str, by: User) -> None:
    """Return `radiograph` to automatic outlines. `based_on` is the UUID of the analysis that the examiner saw."""
    analysis = radiograph.analysis
    is_current = analysis is not None and str(analysis.uuid) == based_on
    if not is_current or not Radiograph.objects.filter(pk=radiograph.pk, analysis=analysis).update(analysis=None):
        raise ConflictError("This radiograph was corrected, turned or analysed again since you opened it. Reload it.")
    Correction.objects.filter(radiograph=radiograph).delete()
    custody_log.record_event(by, EventAction.CORRECTION_DISCARDED, radiograph)
    analyzer.request_analysis(radiograph, by=by)


def iter_corrected_outlines() -> Iterator[tuple[Image, Dentition]]:
    """Yield (image, dentition) for each active corrected radiograph, in its current orientation, as training data."""
    radiographs = Radiograph.objects.active().filter(exhibit__subject__retired_at=None, exhibit__case__retired_at=None)
    analyses = Analysis.objects.filter(current_of__in=radiographs, modality=Modality.DENTAL).exclude(corrected_by=None)
    for analysis in analyses.select_related("radiograph").order_by("pk").iterator(chunk_size=100):
        yield pixel_data.load_frames(analysis)[0], analysis.dentition


def _validate_dentition(dentition: Dentition, size: Size, notation: Notation) -> Dentition:
    """Return `dentition` clipped to `size`. Raise ServiceError for too many outlines or a repeated FDI number."""
    outline_count = len(dentition.teeth) + len(dentition.restorations)
    if outline_count > MAX_OUTLINE_COUNT:
        raise ServiceError(f"A radiograph takes at most {MAX_OUTLINE_COUNT} outlines, and this has {outline_count}.")
    for fdi, tooth_count in Counter(tooth.fdi for tooth in dentition.teeth).items():
        if fdi and tooth_count > 1:
            raise ServiceError(
                f"{tooth_count} teeth are numbered {describe_teeth([fdi], notation)}. "
                "Renumber them, or leave the doubtful ones unknown."
            )
    teeth = tuple(replace(tooth, outline=_clip_outline(tooth.outline, size)) for tooth in dentition.teeth)
    restorations = tuple(
        replace(restoration, outline=_clip_outline(restoration.outline, size)) for restoration in dentition.restorations
    )
    return Dentition(teeth, restorations)


def _clip_outline(outline: Points, size: Size) -> Points:
    """Clip the (N, 2) `outline` to an image of `size`, and remove consecutive duplicate points.

    Clipped points lie on the image border, which the matcher does not treat as anatomy.
    """
    if len(outline) > MAX_POINT_COUNT:
        raise ServiceError(f"An outline takes at most {MAX_POINT_COUNT} points, and one has {len(outline)}.")
    clipped = np.clip(outline, 0, np.array(size) - 1)
    minor_axis_variance = np.linalg.eigvalsh(np.cov(clipped.T))[0]
    if minor_axis_variance < MIN_OUTLINE_STD_PX**2:
        raise ServiceError("An outline encloses nothing, or lies outside the radiograph. Redraw or delete it.")
    differs_from_previous = (clipped != np.roll(clipped, 1, axis=0)).any(axis=1)
    return clipped[differs_from_previous]
