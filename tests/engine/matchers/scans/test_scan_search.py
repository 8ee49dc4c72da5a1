"""A synthetic mandible's scan is searched against films and scans, on either side."""

from dataclasses import replace

import numpy as np
import pytest

from matching.engine.extraction.pipeline import extract_dental_features
from matching.engine.search.gallery import Gallery, search_galleries
from matching.engine.types.dentition import Dentition, Jaw
from matching.engine.types.enums import Modality, Term
from matching.engine.types.ranking import Method, Verdict
from matching.engine.types.volume import Volume
from matching.lab.synthetic import make_person, periapical
from matching.lab.synthetic.dental.voxeliser import HeadPose, voxelise
from matching.lab.synthetic.dicom_series import encode_dicom_series
from matching.services.offline.directory_search import identify_cases, read_person

PEOPLE = {"mate": make_person(2, age=25), "impostor": make_person(5, age=25)}
FILM_ANGLE = 20  # mesial, where a Beam's angle is distal


def write_series(volume, directory):
    directory.mkdir(parents=True, exist_ok=True)
    for name, data in encode_dicom_series(volume).items():
        (directory / name).write_bytes(data)


@pytest.fixture(scope="module")
def molar_view(tmp_path_factory):
    """The template and source of one standard view, read from a DICOM series as `identify` reads it."""
    directory = tmp_path_factory.mktemp("series")
    pose = HeadPose((20, -15, 30))
    options = {"size_mm": (100, 100, 80), "centre_mm": (0, 30, -15), "jaws": (Jaw.LOWER,), "is_dry": True}
    write_series(voxelise(PEOPLE["mate"], spacing_mm=0.55, pose=pose, **options), directory)
    person = read_person(directory, Modality.DENTAL, Method.FUSED)
    index, source = max(person.scan_sources.items(), key=lambda entry: entry[1].beam.position_mm)
    return person.radiographs[Modality.DENTAL][index], source


@pytest.fixture(scope="module")
def films():
    exposures = {
        name: periapical(person, 36, pixels_per_mm=5, horizontal=FILM_ANGLE, vertical=0)
        for name, person in PEOPLE.items()
    }
    return {
        name: extract_dental_features(exposure.image, exposure.layout, dentition=Dentition())
        for name, exposure in exposures.items()
    }


def search(probes, records, *, pm_sources=None, am_sources=None):
    templates = list(records.values())
    gallery = Gallery(Method.FUSED, dict(enumerate(records)), templates.__getitem__, scan_sources=am_sources or {})
    return search_galleries({Modality.DENTAL: probes}, {Modality.DENTAL: gallery}, scan_sources=pm_sources).ranking


def test_pm_scan_is_reprojected_at_the_film_angle_and_counts_once(molar_view, films):
    view, source = molar_view

    ranking = search([view], films, pm_sources={0: source})
    repeated = search([view] * 3, films, pm_sources=dict.fromkeys(range(3), source))

    mate, impostor = ranking.candidates
    assert (ranking.verdict, mate.subject) == (Verdict.CREDIBLE, "mate")
    assert not impostor.meets_threshold(ranking.threshold)
    [match] = mate.matches
    assert match.reprojection.is_pm
    # The angle is relative to the fitted arch, whose normal is not exactly the true one.
    assert match.reprojection.beam.horizontal_degrees[0] == pytest.approx(-FILM_ANGLE, abs=14)
    assert match.terms[Term.BEAM_SEARCH] < 0
    assert len(repeated.candidates[0].matches) == 1
    assert repeated.candidates[0].score <= mate.score
    assert repeated.candidates[0].false_positive_probability >= mate.false_positive_probability


def test_pm_film_finds_an_am_scan_among_films(molar_view, films):
    view, source = molar_view

    ranking = search([films["mate"]], {"impostor": films["impostor"], "mate": view}, am_sources={1: source})

    assert (ranking.verdict, ranking.verdict_subjects) == (Verdict.CREDIBLE, ("mate",))
    assert not ranking.candidates[0].matches[0].reprojection.is_pm
    assert ranking.candidates[1].matches[0].reprojection is None


@pytest.mark.parametrize(("noise_std", "expected_verdict"), [(0, Verdict.COPY), (30, Verdict.CREDIBLE)])
def test_two_scans_match_unless_they_are_one_acquisition(molar_view, noise_std, expected_verdict):
    view, source = molar_view
    scan = source.load_scan()
    noise = np.random.default_rng(0).standard_normal(scan.volume.voxels.shape, np.float32) * noise_std
    am_scan = replace(scan, volume=replace(scan.volume, voxels=scan.volume.voxels + noise.astype(np.int16)))
    am_source = replace(source, scan_id="am", load_scan=lambda: am_scan)

    ranking = search([view], {"mate": view}, pm_sources={0: source}, am_sources={0: am_source})

    assert ranking.verdict == expected_verdict


def test_identify_gives_the_reason_for_a_scan_without_jaws(tmp_path):
    write_series(
        Volume(np.zeros((40, 64, 64), np.int16) + np.eye(64, dtype=np.int16), (1, 1, 1)), tmp_path / "pm" / "case"
    )
    (tmp_path / "am" / "subject").mkdir(parents=True)

    ranking = identify_cases(tmp_path / "am", tmp_path / "pm").rankings["case"]

    assert ranking.verdict == Verdict.UNSEARCHABLE
    assert "No jaws were found" in ranking.reason
