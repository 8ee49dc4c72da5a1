"""Tests of role-based access control and membership changes."""

from uuid import uuid4

import pytest
from django.core.exceptions import PermissionDenied
from django.http import Http404

from matching.models import Case, Role
from matching.services.core import access
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.records import cases, incidents
from tests import factories


@pytest.fixture
def standing_incident(db):
    return factories.create_incident(standing=True)


def test_inaccessible_unknown_and_malformed_uuids_all_raise_404(case, outsider):
    for uuid in (case.uuid, uuid4(), "not a uuid"):
        with pytest.raises(Http404):
            access.get_authorized_object(outsider, Case, uuid)


def test_viewer_has_read_access_but_not_examiner_access(case, viewer):
    assert access.get_authorized_object(viewer, Case, case.uuid) == case
    with pytest.raises(PermissionDenied):
        access.get_authorized_object(viewer, Case, case.uuid, Role.EXAMINER)


@pytest.mark.parametrize("searches_standing", [False, True])
def test_querysets_agree_with_per_object_role_checks(
    incident, standing_incident, examiner, viewer, outsider, admin_user, searches_standing
):
    incident.searches_standing = searches_standing
    incident.save()
    owners = [
        create_owner(owner_incident)
        for owner_incident in (incident, standing_incident)
        for create_owner in (factories.create_case, factories.create_subject)
    ]
    radiographs = [factories.create_radiograph(owner) for owner in owners]
    records_by_query = [
        (access.get_cases, owners[0::2]),
        (access.get_subjects, owners[1::2]),
        (access.get_radiographs, radiographs),
        (access.get_exhibits, [radiograph.exhibit for radiograph in radiographs]),
    ]
    for user in (examiner, viewer, outsider, admin_user):
        for role in Role:
            for get_rows, records in records_by_query:
                expected = {record for record in records if access.has_role(user, record, role)}
                assert set(get_rows(user, role)) == expected


def test_searching_standing_records_grants_access_to_subjects_only(incident, standing_incident, examiner):
    subject = factories.create_subject(standing_incident)
    case = factories.create_case(standing_incident)
    assert not access.has_role(examiner, subject)
    assert subject not in access.get_subjects_in_scope(incident)
    incident.searches_standing = True
    incident.save()
    assert access.get_role(examiner, subject) == Role.VIEWER
    assert subject in access.get_subjects_in_scope(incident)
    assert not access.has_role(examiner, case)
    assert not access.has_role(examiner, standing_incident)


def test_incident_administrator_cannot_enable_standing_search(incident, administrator):
    with pytest.raises(PermissionDenied):
        incidents.edit_incident(incident, by=administrator, version=1, searches_standing=True)


def test_removing_member_clears_assignments_and_staff_status(incident, case, administrator, examiner):
    incidents.set_role(incident, examiner, Role.ADMINISTRATOR, by=administrator, previous_role=Role.EXAMINER)
    assert examiner.is_staff
    cases.edit_case(case, by=examiner, version=1, assignee=examiner)
    incidents.set_role(incident, examiner, None, by=administrator, previous_role=Role.ADMINISTRATOR)
    case.refresh_from_db()
    assert case.assignee is None
    assert not examiner.is_staff
    assert not access.has_role(examiner, case)


def test_stale_previous_role_raises_conflict(incident, administrator, viewer):
    with pytest.raises(ConflictError):
        incidents.set_role(incident, viewer, Role.ADMINISTRATOR, by=administrator, previous_role=Role.EXAMINER)


def test_administrator_cannot_remove_own_membership(incident, administrator):
    with pytest.raises(ServiceError):
        incidents.set_role(incident, administrator, None, by=administrator, previous_role=Role.ADMINISTRATOR)


def test_assignee_must_have_examiner_role(case, examiner, viewer, outsider):
    for user in (viewer, outsider):
        with pytest.raises(ServiceError):
            cases.edit_case(case, by=examiner, version=1, assignee=user)
