"""The proposal of an AM radiograph for each PM radiograph."""

from datetime import date

import numpy as np
import pytest

from matching.engine.types.ranking import Match
from matching.services.comparison import pair_matching, pairing
from tests import factories


def create_film(owner, fdi_numbers, **fields):
    return factories.create_radiograph(owner, teeth=factories.build_dentition(fdi_numbers), **fields)


def test_latest_film_of_same_teeth_is_proposed(case, subject):
    am_films = [
        create_film(subject, (45, 46, 47), taken_on=date(2024, 1, 1)),
        create_film(subject, (35, 36, 37), taken_on=date(2019, 1, 1)),
        create_film(subject, (35, 36, 37), taken_on=date(2022, 1, 1)),
        create_film(subject, (34, 35, 36), taken_on=date(2023, 1, 1)),
    ]
    assert pairing.propose_am_radiograph(create_film(case, (35, 36, 37)), am_films) == am_films[2]
    assert pairing.propose_am_radiograph(create_film(case, (11, 12, 13)), am_films) is None


@pytest.mark.parametrize(("score", "expected_index"), [(-1.0, 0), (12.0, 1)])
def test_only_decisive_match_outweighs_tooth_numbers(score, expected_index, case, subject, monkeypatch):
    pm = create_film(case, (35, 36, 37))
    am_films = [create_film(subject, (35, 36, 37)), create_film(subject, (45, 46, 47))]
    match = Match(0, am_films[1].analysis_id, np.eye(3), score, {})
    monkeypatch.setattr(pair_matching, "compute_best_match", lambda *_: ((pm, am_films[1]), match))
    assert pairing.propose_am_radiograph(pm, am_films) == am_films[expected_index]
