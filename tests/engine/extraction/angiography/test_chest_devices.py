from dataclasses import replace

import numpy as np

from matching.engine.extraction.angiography.features import extract_run_features
from matching.engine.extraction.angiography.vessels import WORKING_SIDE_PX
from matching.engine.search.dispatch import run_search
from matching.engine.types.enums import Modality, View
from matching.engine.types.orientation import Orientation
from matching.engine.types.query import Query
from matching.engine.types.ranking import Method, Verdict
from matching.engine.types.template import FeatureTemplate
from matching.engine.types.view_estimate import ViewEstimate
from matching.lab.synthetic import chest_devices
from matching.lab.synthetic.angiograms import cine_run


def create_surgical_devices():
    rng = np.random.default_rng(1)
    factories = (chest_devices.create_sternal_wires, chest_devices.create_pacing_leads, chest_devices.create_valve)
    return [part for factory in factories for part in factory(rng)]


def extract_synthetic_run(person, visit, frame_count, devices):
    feature_maps, vessels, _ = extract_run_features(
        cine_run(person, visit, count=frame_count, side=WORKING_SIDE_PX, devices=devices)
    )
    view_estimate = ViewEstimate(View.ANGIOGRAM, 3, Orientation())
    return FeatureTemplate(
        Modality.ANGIOGRAPHY,
        (WORKING_SIDE_PX, WORKING_SIDE_PX),
        view_estimate,
        vessels=vessels,
        feature_maps=feature_maps,
    )


def search_one_subject(probe, enrolled):
    return run_search(Query([probe], {0: "subject"}, lambda key: enrolled), Method.FUSED)


def test_identical_static_devices_do_not_make_impostor_credible():
    devices = [replace(part, moves_with_heart=False) for part in create_surgical_devices()]
    enrolled = extract_synthetic_run(1, 0, 5, devices)
    impostor = extract_synthetic_run(20, 0, 5, devices)

    assert search_one_subject(impostor, enrolled).verdict == Verdict.WEAK


def test_genuine_match_is_credible_after_device_implantation():
    enrolled = extract_synthetic_run(1, 0, 5, devices=())
    probe = extract_synthetic_run(1, 1, 5, create_surgical_devices())

    assert search_one_subject(probe, enrolled).verdict == Verdict.CREDIBLE
