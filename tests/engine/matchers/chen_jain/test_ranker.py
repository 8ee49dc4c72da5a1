from dataclasses import replace

import numpy as np
import pytest

from matching.engine.matchers.chen_jain.pairing import TeethAgreement, compare_teeth
from matching.engine.matchers.chen_jain.parzen import ParzenFusion, load_default_fusion
from matching.engine.matchers.chen_jain.ranker import build_rows, rank_subjects
from matching.engine.matchers.chen_jain.rows import match_rows
from matching.engine.types.dentition import Dentition, Jaw
from matching.engine.types.enums import Term
from matching.engine.types.geometry import fit_affine, transform_points
from matching.engine.types.orientation import Orientation
from matching.engine.types.query import Query
from matching.engine.types.ranking import Verdict
from matching.lab import synthetic
from tests.engine.drawn_teeth import (
    build_filling,
    build_row_template,
    build_similarity_transform,
    build_template,
    render_panoramic,
    reorient_template,
    transform_outlines,
)


def rank_gallery(pm, am, **options):
    """Rank the subjects of `am`, which maps each subject to a list of templates."""
    subjects = [subject for subject, templates in am.items() for _ in templates]
    am_templates = [template for templates in am.values() for template in templates]
    return rank_subjects(Query(pm, dict(enumerate(subjects)), am_templates.__getitem__, **options))


def move_to_lower_jaw(template):
    rotated = transform_outlines(template, build_similarity_transform(1, 180, 1500, 900))
    return replace(
        rotated, dentition=Dentition(tuple(replace(tooth, jaw=Jaw.LOWER) for tooth in rotated.dentition.teeth))
    )


@pytest.fixture(scope="module")
def gallery():
    return {f"person {seed}": [build_template(render_panoramic(seed))] for seed in range(8)}


@pytest.fixture(scope="module")
def film():
    return synthetic.periapical(synthetic.make_person(3), 36, seed=1, pixels_per_mm=6, horizontal=2, vertical=-5)


@pytest.mark.parametrize(
    "orientation", [Orientation(), Orientation(1), Orientation(mirrored=True), Orientation(3, mirrored=True)], ids=str
)
def test_film_matches_panoramic_in_any_orientation(gallery, film, orientation):
    pm = reorient_template(build_template(film), orientation)
    ranking = rank_gallery([pm], gallery)
    assert ranking.verdict is Verdict.UNCALIBRATED
    assert ranking.candidates[0].subject == "person 3"

    (match,) = ranking.candidates[0].matches
    assert match.orientation == orientation.get_inverse()
    assert not match.copy
    fdi_pairs = [
        (film.dentition.teeth[pm_index].fdi, render_panoramic(3).dentition.teeth[am_index].fdi)
        for pm_index, am_index in match.teeth
    ]
    assert len(fdi_pairs) >= 3
    assert all(pm_fdi == am_fdi for pm_fdi, am_fdi in fdi_pairs)
    sources, targets = synthetic.corresponding_points(film, render_panoramic(3))
    projected = transform_points(
        transform_points(sources, orientation.compute_transform(build_template(film).size)), match.transform
    )
    assert np.median(np.hypot(*(projected - targets).T)) < 2 * render_panoramic(3).pixels_per_mm


def test_subject_score_is_mean_over_pm_rows_of_best_am_row():
    upper_row = build_row_template([1, 2, 3])
    lower_row = move_to_lower_jaw(build_row_template([4, 5, 6]))
    ranking = rank_gallery(
        [upper_row, lower_row],
        {
            "both": [build_row_template([7, 8, 9]), upper_row, lower_row],
            "half": [upper_row],
            "neither": [build_row_template([7, 8])],
        },
    )
    both, half, neither = ranking.candidates
    assert [both.subject, half.subject, neither.subject] == ["both", "half", "neither"]
    assert sorted((match.pm, match.am) for match in both.matches) == [(0, 1), (1, 2)]
    assert both.score == pytest.approx(-np.mean([match.terms[Term.IMAGE_DISTANCE] for match in both.matches]))
    assert half.score == pytest.approx(
        (half.matches[0].score - 100 * load_default_fusion().median_impostor_distance) / 2
    )
    assert all(match.copy for match in both.matches)


def test_short_row_is_matched_at_correct_offset():
    (row_match,) = match_rows(
        build_rows(build_row_template([5, 6, 7])), build_rows(build_row_template(range(12))), load_default_fusion()
    ).values()
    assert row_match.comparisons.unit_pairs.tolist() == [[0, 5], [1, 6]]


def test_matching_row_outranks_one_identical_pair():
    rng = np.random.default_rng(0)
    pm = build_row_template(range(10))
    perturbed = transform_outlines(pm, lambda points: points + 3 * np.sin(points[:, ::-1] / 25 + rng.uniform(0, 7, 2)))
    am = {
        "end pair": [build_row_template([8, 9, *range(20, 28)])],
        "two teeth": [build_row_template([3, 4])],
        "same person": [perturbed],
    }
    assert rank_gallery([pm], am).candidates[0].subject == "same person"


def test_restorations_rank_subjects_with_equal_contours():
    pm = transform_outlines(build_row_template([1, 2], [build_filling(280, 440, 40, 30)]), np.diag([1, 1.08, 1]))
    am = {
        "other": [build_row_template([1, 2], [build_filling(292, 320, 16, 60)])],
        "unrestored": [build_row_template([1, 2])],
    }
    ranking = rank_gallery([pm], am | {"same": [build_row_template([1, 2], [build_filling(280, 440, 40, 30)])]})
    assert [candidate.subject for candidate in ranking.candidates] == ["same", "unrestored", "other"]
    assert [Term.RESTORATION_DISTANCE in candidate.matches[0].terms for candidate in ranking.candidates] == [
        True,
        False,
        True,
    ]


def test_fusion_weights_by_posteriors_and_ignores_missing_restorations():
    def build_samples(restoration_distance):
        return np.column_stack([np.full(200, 0.02), np.full(200, restoration_distance)])

    fusion = ParzenFusion.fit(build_samples(0.2), build_samples(0.8), window=0.1)
    assert fusion.fuse_distances(np.ones(4), np.array([0.2, 0.5, 0.8, np.nan])) == pytest.approx([0, 1, 2, 1], abs=0.01)
    assert np.trapezoid(fusion.genuine, dx=0.02) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("seeds", [[], [1]])
def test_fewer_than_two_teeth_is_unsearchable(gallery, seeds):
    ranking = rank_gallery([build_row_template(seeds)], gallery)
    assert (ranking.verdict, ranking.candidates) == (Verdict.UNSEARCHABLE, ())
    assert "teeth" in ranking.reason


def test_upper_jaw_is_not_compared_with_lower_jaw():
    ranking = rank_gallery(
        [build_row_template([1, 2])],
        {"lower only": [move_to_lower_jaw(build_row_template([1, 2]))], "edentulous": [build_row_template([])]},
    )
    assert (ranking.verdict, ranking.candidates) == (Verdict.NOTHING_COMPARABLE, ())


def test_named_subjects_are_returned_beyond_max_candidates_and_progress_completes(gallery):
    progress_values = []
    ranking = rank_gallery(
        [build_template(render_panoramic(2, 1))],
        gallery | {"edentulous": [build_row_template([])]},
        max_candidates=1,
        named_subjects=["edentulous", "person 5"],
        report_progress=progress_values.append,
    )
    assert [candidate.subject for candidate in ranking.candidates] == ["person 2", "person 5", "edentulous"]
    assert ranking.candidates[1].score >= ranking.candidates[2].score
    assert progress_values == sorted(progress_values)
    assert progress_values[-1] == 1


@pytest.mark.parametrize("orientation", [Orientation(), Orientation(1, mirrored=True)], ids=str)
def test_teeth_are_paired_under_known_transform(film, orientation):
    pm = reorient_template(build_template(film), orientation)
    am = render_panoramic(3)
    transform = fit_affine(*synthetic.corresponding_points(film, am)) @ orientation.get_inverse().compute_transform(
        pm.size
    )
    agreement = compare_teeth(pm, build_template(am), transform)
    assert len(agreement.pairs) >= 3
    assert all(
        film.dentition.teeth[pm_index].fdi == am.dentition.teeth[am_index].fdi for pm_index, am_index in agreement.pairs
    )
    assert (
        agreement.contour_distance
        < compare_teeth(build_row_template([1, 2, 3]), build_row_template([4, 5, 6]), np.eye(3)).contour_distance
    )


def test_pairing_handles_one_tooth_and_no_teeth():
    single_tooth = build_row_template([1], [build_filling(280, 440, 40, 30)])
    agreement = compare_teeth(single_tooth, single_tooth, np.eye(3))
    assert (agreement.pairs, agreement.contour_distance, agreement.restoration_distance) == (
        ((0, 0),),
        pytest.approx(0, abs=0.004),
        pytest.approx(0, abs=0.03),
    )
    assert (
        compare_teeth(single_tooth, single_tooth, build_similarity_transform(x=500))
        == compare_teeth(single_tooth, build_row_template([]), np.eye(3))
        == TeethAgreement()
    )
