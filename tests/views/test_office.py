"""The office's settings page, and a signer's qualifications."""

from django.urls import reverse

from matching.models import Event
from matching.services.core import preferences
from matching.services.records import office
from tests.forms import get_form_fields


def test_policy_change_is_logged_and_stale_edit_is_refused(incident, admin_user, client_for):
    client = client_for(admin_user)
    fields = get_form_fields(client, reverse("office"))
    del fields["csrfmiddlewaretoken"]

    client.post(reverse("office"), {**fields, "allows_single_signature": "on"})
    stale_response = client.post(reverse("office"), {**fields, "name": "County office"})

    assert "Someone else saved this" in stale_response.text
    assert (office.get_office().name, office.get_office().allows_single_signature) == ("", True)
    assert list(Event.objects.values_list("action", "target")) == [("allowed one signature in", incident.uuid)]


def test_qualifications_are_saved_and_displayed(examiner, client_for):
    client = client_for(examiner)
    response = client.post(reverse("qualifications"), {"qualifications": "DDS, D-ABFO"}, follow=True)
    assert 'value="DDS, D-ABFO"' in response.text
    assert preferences.get_qualifications(examiner) == "DDS, D-ABFO"
