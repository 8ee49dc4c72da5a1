"""Every page shows tooth numbers in its user's notation, and in no other."""

from django.urls import reverse

from matching.engine.charts.notation import Notation
from matching.services.core import preferences
from tests import casework, factories


def test_notation_is_stored_for_one_user_across_sessions(client_for, examiner, teammate, case):
    casework.create_chart(case, "36 MO", examiner)
    factories.create_radiograph(case)

    client_for(examiner).post(reverse("notation"), {"notation": "Universal"})

    examiner_page = client_for(examiner).get(case.get_absolute_url()).text
    teammate_page = client_for(teammate).get(case.get_absolute_url()).text
    assert "Universal 19, lower left first molar" in examiner_page
    assert "FDI" not in examiner_page
    assert "FDI 36, lower left first molar" in teammate_page
    assert "Universal" not in teammate_page


def test_unknown_notation_is_refused(client_for, examiner):
    response = client_for(examiner).post(reverse("notation"), {"notation": "Palmer"})

    assert response.status_code == 400
    assert preferences.get_notation(examiner) is Notation.FDI
