"""Test helpers that create concordance points, manual alignments and outline corrections."""

import numpy as np

from matching.models import Correction
from matching.services.comparison import image_annotations
from tests import factories

POINT_PAIRS = np.array([[60.0, 60], [110, 70], [80, 100]])


def add_point(pm, am, author, pm_xy=(80, 70), am_xy=(90, 75), note="Root apex"):
    pair = image_annotations.RadiographPair(pm.owner, am.owner, pm, am)
    point = image_annotations.add_point(pair, np.array(pm_xy, float), np.array(am_xy, float), (0, 0), by=author)
    image_annotations.set_point_note(point, note, by=author, version=point.version)
    return point


def add_alignment(pm, am, author):
    pair = image_annotations.RadiographPair(pm.owner, am.owner, pm, am)
    image_annotations.save_manual_alignment(
        pair, POINT_PAIRS, POINT_PAIRS + np.array([4, 6]), (0, 0), mirrored=False, by=author
    )


def add_correction(radiograph, author):
    correction = Correction(radiograph=radiograph, author=author, outlines=factories.build_dentition().to_json())
    correction.orientation = radiograph.orientation
    correction.save()
    return correction
