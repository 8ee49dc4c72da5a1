"""Tests of retiring and restoring archives together with their members."""

from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse
from django.utils import timezone

from matching.models import Exhibit, Radiograph
from matching.services.intake import uploads
from matching.services.merge import subject_merge
from matching.services.records import retirement
from tests import factories, sample_files

migration = import_module("matching.migrations.0005_populate_corrections_and_archive_members")


def upload_zip(owner, *contents, name="disc.zip"):
    zip_content = sample_files.encode_zip({f"{content}.txt": content.encode() for content in contents})
    return uploads.add_file(owner, name, zip_content, by=None)[-1].exhibit


def get_active_members(owner):
    names = owner.exhibits.active().filter(name__endswith=".txt").values_list("name", flat=True)
    return {name.rpartition("/")[2].removesuffix(".txt") for name in names}


@pytest.fixture
def call_service(administrator):
    def call_with_current_version(service, exhibit):
        exhibit.refresh_from_db()
        service(exhibit, by=administrator, version=exhibit.version)

    return call_with_current_version


def test_retiring_zip_deactivates_nested_radiographs_until_restored(case, call_service):
    inner_zip = sample_files.encode_zip({"b.png": sample_files.encode_image(sample_files.create_film(1))})
    zip_content = sample_files.encode_zip(
        {"a.png": sample_files.encode_image(sample_files.create_film(0)), "inner.zip": inner_zip}
    )
    archive = uploads.add_file(case, "disc.zip", zip_content, by=None)[-1].exhibit
    call_service(retirement.retire_record, archive)
    assert Radiograph.objects.active().count() == 0
    call_service(retirement.restore_record, archive)
    assert Radiograph.objects.active().count() == 2


def test_restore_skips_members_retired_individually(subject, call_service):
    archive = upload_zip(subject, "a", "b")
    call_service(retirement.retire_record, subject.exhibits.get(name="disc.zip/a.txt"))
    call_service(retirement.retire_record, archive)
    call_service(retirement.restore_record, archive)
    assert get_active_members(subject) == {"b"}


def test_member_stays_active_while_another_upload_contains_it(subject, call_service):
    uploads.add_file(subject, "before.txt", b"before", by=None)
    first = upload_zip(subject, "before", "after", "shared", "first")
    second = upload_zip(subject, "shared", "second")
    uploads.add_file(subject, "after.txt", b"after", by=None)
    call_service(retirement.retire_record, first)
    assert get_active_members(subject) == {"before", "after", "shared", "second"}
    call_service(retirement.retire_record, second)
    assert get_active_members(subject) == {"before", "after"}
    call_service(retirement.restore_record, first)
    assert get_active_members(subject) == {"before", "after", "shared", "first"}


def test_archive_membership_is_preserved_by_merge(subject, administrator, call_service):
    duplicate = factories.create_subject(subject.incident)
    primary_archive = upload_zip(subject, "shared", "primary")
    moved_archive = upload_zip(duplicate, "shared", "moved")
    subject_merge.merge_subjects(primary=subject, duplicate=duplicate, by=administrator, versions=(1, 1))
    call_service(retirement.retire_record, primary_archive)
    assert get_active_members(subject) == {"shared", "moved"}
    call_service(retirement.retire_record, moved_archive)
    assert get_active_members(subject) == set()


def test_migration_separates_archives_with_equal_names(subject, examiner, client_for, call_service):
    first, second = upload_zip(subject, "a"), upload_zip(subject, "b")
    upload_zip(subject, "c", name="other.zip")
    Exhibit.objects.update(member_hashes=[], only_in_archives=False)
    Exhibit.objects.filter(pk=first.pk).update(retired_at=timezone.now())
    migration.link_archive_members(apps, None)
    call_service(retirement.retire_record, second)
    assert get_active_members(subject) == {"a", "c"}

    client = client_for(examiner)
    assert "its 1 file still in use" in client.get(reverse("am-exhibits", args=[subject.uuid])).text
    client.post(reverse("exhibit-retire", args=[first.uuid]), {"version": first.version})
    assert get_active_members(subject) == {"c"}
