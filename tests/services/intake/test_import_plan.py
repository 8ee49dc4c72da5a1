"""Planning of a bulk import: the level of the people, and the exposure dates of their files."""

from datetime import date
from itertools import pairwise

import pytest

from matching.readers.images.containers import create_bytes_entry
from matching.services.intake.bulk.import_plan import build_plan
from matching.services.merge import subject_merge
from tests import factories
from tests.sample_files import encode_csv, encode_zip


def plan_import(incident, names, rows=None, **options):
    entries = [create_bytes_entry(name, b"note") for name in names.split()]
    return build_plan(incident, "am", entries, rows and encode_csv(rows), **options)


@pytest.mark.parametrize(
    ("names", "expected_references"),
    [
        ("A1/1.png A2/1.png", ["A1", "A2"]),
        ("A1.7z A2.tar.gz", ["A1", "A2"]),
        ("NEW-1/1.png OLD-2/1.png", ["NEW-1", "OLD-2"]),
        ("people.xlsx People/A1/1.png People/A2/1.png __MACOSX/People/._A1", ["A1", "A2"]),
        ("Delivery/people.xlsx Delivery/Records/A1/1.png Delivery/Records/A2.zip", ["A1", "A2"]),
        ("Delivery/A1/2019/1.png Delivery/A1/2021/1.png", ["A1"]),
        ("A1/2019/1.png A1/2021-03-14/1.png A1/Bitewings/1.png", ["A1"]),
        ("Berg/DICOM/1", ["Berg"]),
    ],
)
def test_level_of_people_is_detected(incident, names, expected_references):
    plan = plan_import(incident, names)
    assert ([person.reference for person in plan.people], plan.errors) == (expected_references, [])


@pytest.mark.parametrize(
    ("names", "outer_directory_count", "expected_references"),
    [
        ("Quay/Berg/1.png Quay/Ek/1.png", 1, ["Berg", "Ek"]),
        ("A1/1.png A1/visit1/1.png A1/visit2/1.png", 0, ["A1"]),
        ("2019/1.png 2021/1.png", 0, ["2019", "2021"]),
    ],
)
def test_ambiguous_level_is_asked_unless_given_or_in_manifest(
    incident, names, outer_directory_count, expected_references
):
    assert "outer folder" in plan_import(incident, names).errors[0]
    rows = [["Reference"], *([reference] for reference in expected_references)]
    for options in ({"outer_directory_count": outer_directory_count}, {"rows": rows}):
        plan = plan_import(incident, names, **options)
        assert ([person.reference for person in plan.people], plan.errors) == (expected_references, [])


def test_dates_reach_files_inside_zip_of_person(incident):
    names = ["A1/old/bitewing.png", "A1/2021-03-14.png", "A1/other.png"]
    entries = [create_bytes_entry("A1.zip", encode_zip(dict.fromkeys(names, b"note")))]
    rows = [
        ["Reference", "Exposure date", "File"],
        ["A1", "2012-01-20", "old/bitewing.png"],
        ["A1", "2021-03-14; March 2019", ""],
        ["A1", "2012-01-20", "missing.png"],
    ]
    plan = build_plan(incident, "am", entries, encode_csv(rows))
    [person] = plan.people
    assert [person.dates.get_date(f"A1.zip/{name}") for name in names] == [date(2012, 1, 20), date(2021, 3, 14), None]
    assert person.particulars == [
        "Radiographs taken: 2012-01-20, 2021-03-14",
        "Notes: Exposure dates: 2021-03-14, 2019-03.",
    ]
    assert plan.errors == ["Row 4, column “File”: there is no “missing.png” among the files of A1."]


def test_repeated_import_follows_merges(incident, administrator):
    subjects = [
        factories.create_subject(incident, reference=f"A{day}", family_name="Berg", birth_date=date(1985, 3, day))
        for day in (1, 2, 3)
    ]
    for duplicate, primary in pairwise(subjects):
        duplicate.refresh_from_db()
        versions = (primary.version, duplicate.version)
        subject_merge.merge_subjects(primary=primary, duplicate=duplicate, by=administrator, versions=versions)
    plan = plan_import(incident, "A1/1.png", [["Reference", "Surname", "Born"], ["A1", "Berg", "1985-03-01"]])
    assert (plan.people[0].existing, plan.errors) == (subjects[-1], [])
