"""Adding, editing, retiring, exporting and merging AM records in the admin."""

import csv
import io
from datetime import date

import pytest
from django.contrib.contenttypes.models import ContentType
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from matching.admin.filters import STATE_CONDITIONS
from matching.models import Event, EventAction, Job, Radiograph, Subject
from matching.services.analysis import analyzer
from matching.services.core.errors import ServiceError
from matching.services.intake import uploads
from matching.services.maintenance import integrity
from matching.services.merge import subject_merge
from matching.services.records import subjects
from tests import casework, factories
from tests.sample_files import create_film, encode_image


@pytest.fixture
def client(client_for, administrator):
    return client_for(administrator)


def get_admin_url(view_name, *args):
    return reverse(f"admin:matching_{view_name}", args=args)


def run_action(client, action, *records):
    url = get_admin_url(f"{records[0]._meta.model_name}_changelist")
    return client.post(url, {"action": action, "_selected_action": [record.pk for record in records]}, follow=True)


def post_subject_form(client, subject, changes):
    """Submit the change form as it was rendered for `subject`, with the field values in `changes`."""
    fields = {
        "reference": subject.reference,
        "family_name": subject.family_name,
        "given_names": subject.given_names,
        "seen_version": subject.version,
    }
    return client.post(get_admin_url("subject_change", subject.pk), fields | changes)


def test_add_form_creates_subject_with_dated_radiograph(client, incident, django_capture_on_commit_callbacks):
    upload = SimpleUploadedFile("36.png", encode_image(create_film()))
    fields = {"incident": incident.pk, "reference": "A7", "source": "Quay", "seen_version": 1, "taken_on": "2019-03-14"}
    with django_capture_on_commit_callbacks(execute=True):
        assert client.post(get_admin_url("subject_add"), {**fields, "uploads": upload}).status_code == 302
    radiograph = Radiograph.objects.get()
    assert radiograph.owner.reference == "A7"
    assert radiograph.taken_on == date(2019, 3, 14)
    assert radiograph.exhibit.source == "Quay"
    assert list(Event.objects.values_list("action", flat=True)) == ["added", "uploaded"]


def test_edit_is_recorded_in_history_and_stale_edit_shows_conflict(client, subject):
    radiograph = factories.create_radiograph(subject)
    response = post_subject_form(client, subject, {"family_name": "Ek", f"date_{radiograph.pk}": "2019-03-14"})
    assert response.status_code == 302
    stale_response = post_subject_form(client, subject, {"given_names": "Liv"})
    assert "Now stored: Ek" in stale_response.text
    assert str(Subject.objects.get()) == "Ek, Maja (AM-001)"
    history = client.get(get_admin_url("subject_history", subject.pk)).text
    assert "Lindqvist" in history
    assert "2019-03-14" in history


def test_concurrently_edited_date_is_not_overwritten(client, subject, administrator):
    radiograph = factories.create_radiograph(subject)
    subjects.edit_record(radiograph, by=administrator, version=1, taken_on=date(2019, 3, 14))
    field_name = f"date_{radiograph.pk}"
    changed_response = post_subject_form(client, subject, {field_name: "2001-01-01", f"initial-{field_name}": ""})
    assert "just dated it" in changed_response.text
    unchanged_response = post_subject_form(client, subject, {field_name: "", f"initial-{field_name}": ""})
    assert unchanged_response.status_code == 302
    assert Radiograph.objects.get().taken_on == date(2019, 3, 14)


def test_duplicate_reference_is_form_error(client, subject):
    other_subject = factories.create_subject(subject.incident)
    assert "already has a record" in post_subject_form(client, other_subject, {"reference": "AM-001"}).text


def test_non_member_cannot_read_or_modify_records(client_for, outsider, subject):
    radiograph = factories.create_radiograph(subject)
    client = client_for(outsider)
    urls = [get_admin_url("subject_add"), get_admin_url("import_add")]
    for record in (subject, radiograph, radiograph.exhibit):
        model_name = record._meta.model_name
        urls.append(get_admin_url(f"{model_name}_changelist"))
        urls.append(get_admin_url(f"{model_name}_change", record.pk))
        urls.append(get_admin_url(f"{model_name}_history", record.pk))
    for url in urls:
        text = client.get(url, follow=True).text
        assert not any(secret in text for secret in ("Lindqvist", "AM-001", "Ferry"))
    shortcut_url = reverse("admin:view_on_site", args=[ContentType.objects.get_for_model(Subject).pk, subject.pk])
    assert client.get(shortcut_url).status_code == 404
    client.post(get_admin_url("subject_add"), {"incident": subject.incident_id, "reference": "X", "seen_version": 1})
    run_action(client, "retire_records", subject)
    assert list(Subject.objects.active()) == [subject]


def test_subject_can_be_retired_and_restored_but_not_deleted(client, subject):
    assert client.post(get_admin_url("subject_delete", subject.pk), {"post": "yes"}).status_code == 403
    run_action(client, "retire_records", subject)
    assert not Subject.objects.active().exists()
    run_action(client, "restore_records", subject)
    assert Subject.objects.active().exists()


def test_analysis_filter_matches_radiograph_state(client, subject):
    _, pending, failed, unsearchable = (factories.create_radiograph(subject) for _ in range(4))
    run_action(client, "reanalyse_records", pending)
    analyzer.request_analysis(failed)
    Job.objects.filter(pk=failed.job_id).update(state=Job.State.FAILED)
    Radiograph.objects.filter(pk=unsearchable.pk).update(analysis=None, problem="No teeth.")
    for state in STATE_CONDITIONS:
        changelist = client.get(get_admin_url("radiograph_changelist"), {"analysis": state}).context["cl"]
        assert [radiograph.state for radiograph in changelist.result_list] == [state]
    assert client.get(get_admin_url("subject_changelist"), {"analysis": "none"}).context["cl"].result_count == 0


@pytest.mark.parametrize(
    "view_name", ["subject_changelist", "radiograph_changelist", "exhibit_changelist", "subject_change"]
)
def test_query_count_is_independent_of_record_count(client, subject, view_name):
    url_args = [subject.pk] if view_name == "subject_change" else []
    url = get_admin_url(view_name, *url_args)
    client.get(url)  # the first request also writes the session and the custody log
    query_counts = []
    for added_count in (1, 3):
        for _ in range(added_count):
            analyzer.request_analysis(factories.create_radiograph(subject))
            factories.create_radiograph(factories.create_subject(subject.incident))
        with CaptureQueriesContext(connection) as queries:
            assert client.get(url).status_code == 200
        query_counts.append(len(queries))
    assert query_counts[0] == query_counts[1]


def test_csv_export_escapes_formulas_and_is_logged(client, incident):
    subject = factories.create_subject(
        incident, reference="-1", family_name="=SUM(A1)", given_names="Åse;=1", notes=" @x"
    )
    csv_text = run_action(client, "export_records", subject).content.decode("utf-8-sig")
    _, row = csv.reader(io.StringIO(csv_text))
    assert [*row[:3], row[-1]] == ["'-1", "'=SUM(A1)", "Åse;=1", "' @x"]
    assert Event.objects.get(action=EventAction.SUBJECTS_EXPORTED).target == incident.uuid


def test_merge_moves_exhibits_and_preserves_past_searches(client, subject, case):
    duplicate = factories.create_subject(subject.incident, birth_date=date(1970, 4, 13))
    for owner, content in [(subject, b"shared"), (duplicate, b"shared"), (duplicate, b"unique")]:
        uploads.add_file(owner, "notes.txt", content, by=None)
    search = factories.create_search(case, [duplicate])
    merge_url = run_action(client, "merge_records", subject, duplicate).request["PATH_INFO"]
    client.post(merge_url, {"keep": subject.uuid, f"{subject.uuid}-version": 1, f"{duplicate.uuid}-version": 1})
    primary = Subject.objects.active().get()
    assert primary == subject
    assert primary.birth_date == date(1970, 4, 13)
    assert primary.exhibits.count() == 3
    assert search.candidates.get().subject.merged_into == subject
    assert "was merged into" in run_action(client, "restore_records", duplicate).text


def test_merge_preserves_signed_snapshot(subject, case, examiner, teammate, administrator):
    uploads.add_file(subject, "notes.txt", b"36 MOD", by=None)
    original_snapshot = casework.sign_comparison(case, subject, examiner, teammate).snapshots.get()
    primary = factories.create_subject(subject.incident, family_name="Ek")
    subject_merge.merge_subjects(primary=primary, duplicate=subject, by=administrator, versions=(1, 1))
    snapshot = primary.comparisons.get(identifies=True).snapshots.get()
    assert snapshot.text == original_snapshot.text
    assert snapshot.report == original_snapshot.report
    assert "Lindqvist" in snapshot.text
    assert list(integrity.find_integrity_errors()) == []


def test_merge_rejects_subjects_of_different_incidents(subject, admin_user):
    duplicate = factories.create_subject(factories.create_incident())
    with pytest.raises(ServiceError, match="different incidents"):
        subject_merge.merge_subjects(primary=subject, duplicate=duplicate, by=admin_user, versions=(1, 1))
