"""The jaws are found in synthetic scans, whose true pose and arch are known."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from matching.engine.extraction.volumes.arch_curve import ArchCurve
from matching.engine.extraction.volumes.jaw_detection import NoJawsError, find_jaws
from matching.engine.types.dentition import Jaw
from matching.engine.types.volume import JawModel, Volume
from matching.lab.synthetic import Presence, ToothState, make_person
from matching.lab.synthetic.dental.jaw_voxels import compute_arch_points
from matching.lab.synthetic.dental.voxeliser import HeadPose, voxelise

PERSON = make_person(3, age=55)  # with metal fillings
TOOTHLESS_PERSON = replace(PERSON, teeth=dict.fromkeys(PERSON.teeth, ToothState(Presence.EXTRACTED)))
BOTH_JAWS = (Jaw.UPPER, Jaw.LOWER)


@pytest.mark.parametrize(
    ("person", "pose", "options", "expected_groups"),
    [
        pytest.param(
            PERSON,
            HeadPose((130, -40, 75), 18),
            {"grey_scale": (0.6, 900)},
            [(Jaw.UPPER,), (Jaw.LOWER,)],
            id="open-cbct",
        ),
        pytest.param(
            TOOTHLESS_PERSON,
            HeadPose((10, 170, -100)),
            {"jaws": (Jaw.LOWER,), "is_dry": True},
            [(Jaw.LOWER,)],
            id="toothless-mandible",
        ),
        pytest.param(
            PERSON,
            HeadPose((5, 0, -6)),
            {"size_mm": (70, 70, 55), "centre_mm": (8, 22, 0)},
            [BOTH_JAWS],
            id="small-field",
        ),
    ],
)
def test_arches_follow_the_true_jaws_and_sides(person, pose, options, expected_groups):
    model = find_jaws(voxelise(person, spacing_mm=1.5, pose=pose, **options))

    assert [arch.jaws for arch in model.arches] == expected_groups
    assert JawModel.from_json(json.loads(json.dumps(model.to_json()))) == model
    true_arch = compute_arch_points(person.seed, np.linspace(-70, 70, 141))
    for arch in model.arches:
        to_head = np.linalg.solve(pose.compute_transform(arch.jaws[0]), arch.to_patient)
        points = ArchCurve(arch).get_frames(np.linspace(-35, 35, 5))[0] @ to_head[:3, :3].T + to_head[:3, 3]
        assert np.diagonal(to_head).min() > np.cos(np.radians(20))  # a cut-off arch can slide along itself
        assert cdist(points[:, :2], true_arch).min(axis=1).max() < 4
        assert abs(points[:, 2].mean()) < 8


def test_skull_base_and_spine_are_not_jaws():
    with pytest.raises(NoJawsError, match="No jaws"):
        find_jaws(voxelise(PERSON, spacing_mm=2, jaws=(), centre_mm=(0, 60, 20)))


@pytest.mark.parametrize(
    "voxels",
    [np.zeros((40, 40, 40)), np.eye(60)[None] * 2000, np.random.default_rng(0).normal(0, 300, (40, 40, 40))],
    ids=["uniform", "one-slice", "noise"],
)
def test_volume_without_anatomy_has_no_jaws(voxels):
    with pytest.raises(NoJawsError):
        find_jaws(Volume(voxels.astype(np.int16), (2, 2, 2)))
