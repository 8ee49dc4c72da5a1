import numpy as np
import pytest
from django.urls import reverse

from matching.engine.types.dentition import Dentition
from matching.presenters.agreement import summarize_agreement
from tests import factories

# On `build_dentition`: the filling of 36, its root twice, the bone below 37, and bone far from every tooth.
REGIONS = [[80, 30, 4, 0.5], [80, 80, 4, 1], [80, 90, 4, 1], [130, 108, 4, 1], [400, 400, 4, 0.5]]


def test_regions_are_attributed_to_teeth_and_features():
    summary = summarize_agreement(np.array(REGIONS), factories.build_dentition())
    assert [(row.tooth and row.tooth.fdi, row.percent, row.features) for row in summary] == [
        (36, 62, ["crown, root or pulp", "dental work"]),
        (37, 25, ["trabecular pattern"]),
        (None, 12, ["trabecular pattern"]),
    ]


def test_bone_alone_and_no_regions_are_summarized():
    assert [(row.tooth, row.percent) for row in summarize_agreement(np.array(REGIONS), Dentition())] == [(None, 100)]
    assert summarize_agreement(np.empty((0, 4)), factories.build_dentition()) == []


@pytest.mark.parametrize("is_copy", [False, True])
def test_result_page_names_teeth_unless_match_is_copy(case, subject, examiner, client_for, is_copy):
    factories.create_radiograph(subject, teeth=factories.build_dentition())
    search = factories.create_search(case, [subject], regions=REGIONS, copy=is_copy)
    page = client_for(examiner).get(reverse("search", args=[search.uuid]))
    assert ("Crown, root or pulp; dental work" in page.text) != is_copy
