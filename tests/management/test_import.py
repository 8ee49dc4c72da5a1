"""The `import` command."""

import csv
import io
from datetime import date

import pytest
from django.core.management import CommandError, call_command

from matching.models import Case, Exhibit, Radiograph, Subject
from matching.services.intake import uploads
from matching.services.merge import subject_merge
from tests import factories, sample_files

MANIFEST = [
    ["Reference", "Family name", "Sex", "Birth date", "Source practice", "Exposure date", "File"],
    ["A1", "Ødegård", "F", "1985-03-14", "Quay Dental", "2019-11-30", ""],
    ["A1", "", "", "", "", "2012-01-20", "old/2.png"],
    ["a2", "Berg", "M", "", "", "", ""],
    ["A3", "Chart only", "", "", "", "", ""],
]


@pytest.fixture
def files():
    return {
        "A1/1.png": sample_files.encode_image(sample_files.create_film(0)),
        "A1/old/2.png": sample_files.encode_image(sample_files.create_film(1)),
        "A1/=cmd.png": b"\x89PNG broken",
        "A2.zip": sample_files.encode_zip({"IM1": sample_files.encode_dicom(sample_files.create_film(2))}),
        ".DS_Store": b"\0",
    }


@pytest.fixture
def importer(administrator, tmp_path, files):
    def run_import(*options, side="am", manifest=MANIFEST, source=None):
        (tmp_path / "people.csv").write_bytes(sample_files.encode_csv(manifest))
        source = source or sample_files.write_files(tmp_path / "source", files)
        arguments = [side, source, "--manifest", tmp_path / "people.csv", "--no-analysis", *options]
        output = io.StringIO()
        call_command("import", *map(str, arguments), stdout=output)
        return output.getvalue()

    return run_import


def count_rows():
    return Subject.objects.count(), Exhibit.objects.count(), Radiograph.objects.count()


def test_preview_changes_nothing(importer, store):
    assert "3 new, 0 already there, with 4 files" in importer()
    assert count_rows() == (0, 0, 0)
    assert not (store / "files").exists()


def test_flat_directory_requires_file_each_option(importer, tmp_path):
    flat_files = {
        "A1.png": sample_files.encode_image(sample_files.create_film(0)),
        "A1.txt": b"36 MOD",
        "B 7.v2.png": sample_files.encode_image(sample_files.create_film(1)),
    }
    options = {"source": sample_files.write_files(tmp_path / "flat", flat_files), "manifest": [["Reference"], ["A1"]]}
    with pytest.raises(CommandError, match="--file-each"):
        importer("--yes", **options)

    importer("--yes", "--file-each", **options)
    exhibit_names = Exhibit.objects.values_list("subject__reference", "name")
    assert set(exhibit_names) == {("A1", "A1.png"), ("A1", "A1.txt"), ("B 7.v2", "B 7.v2.png")}

    sample_files.write_files(
        options["source"], {"later/a1.png": sample_files.encode_image(sample_files.create_film(2))}
    )
    with pytest.raises(CommandError, match="namesake"):
        importer("--yes", "--file-each", **options)


def test_import_stores_people_files_and_dates_and_is_idempotent(importer, tmp_path):
    assert "A1/=cmd.png: damaged" in importer("--yes", "--report", tmp_path / "report.csv")
    subject = Subject.objects.get(reference="A1")
    assert (subject.family_name, subject.sex, subject.birth_date) == ("Ødegård", "female", date(1985, 3, 14))
    exposures = Radiograph.objects.filter_by_owner(subject).values_list("exhibit__name", "taken_on", "exhibit__source")
    assert set(exposures) == {
        ("1.png", date(2019, 11, 30), "Quay Dental"),
        ("old/2.png", date(2012, 1, 20), "Quay Dental"),
    }
    report_rows = csv.reader(io.StringIO((tmp_path / "report.csv").read_text("utf-8")))
    assert ["A1", "'=cmd.png", "damaged"] in [row[:3] for row in report_rows]
    assert count_rows() == (3, 5, 3)
    assert "added" not in importer("--yes")
    assert count_rows() == (3, 5, 3)


def test_interrupted_import_resumes(importer, monkeypatch):
    record_file = uploads.record_file

    def record_or_interrupt(owner, *args):
        if owner.reference == "a2":
            raise KeyboardInterrupt
        return record_file(owner, *args)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(uploads, "record_file", record_or_interrupt)
        importer("--yes")
    assert count_rows() == (1, 3, 2)
    assert "already held: 2" in importer("--yes")
    assert count_rows() == (3, 5, 3)


def test_cases_are_imported_from_zipped_directory(importer, files, tmp_path):
    (tmp_path / "all.zip").write_bytes(
        sample_files.encode_zip({f"Morgue/{name}": data for name, data in files.items()})
    )
    importer("--yes", side="pm", source=tmp_path / "all.zip", manifest=[["Case", "Date found"], ["A1", "2 May 2024"]])
    assert list(Case.objects.values_list("reference", "found_on").order_by("pk")) == [
        ("A1", date(2024, 5, 2)),
        ("A2", None),
    ]
    assert count_rows() == (0, 5, 3)


def test_corrupt_inner_zip_does_not_abort_import(importer, files, tmp_path):
    inner = sample_files.encode_zip({"notes.txt": b"first note " * 999}, compression=0)
    outer = sample_files.encode_zip({"A0.zip": inner, **files}, compression=0)
    (tmp_path / "all.zip").write_bytes(outer.replace(b"first", b"worst", 1))
    assert "A0/A0.zip: damaged" in importer("--yes", source=tmp_path / "all.zip")
    assert count_rows() == (4, 5, 3)


@pytest.mark.parametrize(
    ("rows", "error"),
    [
        ([["A1", "Ek", "03/04/1985"]], "Row 2, column “Born”.*\n.*--dates day-first"),
        ([["A1", "Ek", ""], ["A1", "Berg", ""]], "Row 3, column “Surname”: it differs from row 2"),
        ([["A-1", "Ek", ""]], "Row 2, column “Ref”: “A-1” has no files; is it “A1”"),
        ([["A1", "E" * 300, ""]], "Row 2, column “Surname”.*at most 200"),
        ([["AM-001", "Berg", ""]], "Row 2, column “Surname”: the name differs from that of Lindqvist"),
    ],
)
def test_errors_name_row_and_column_and_nothing_is_imported(importer, subject, rows, error):
    with pytest.raises(CommandError, match=error):
        importer("--yes", manifest=[["Ref", "Surname", "Born"], *rows])
    assert count_rows() == (1, 0, 0)


def test_files_for_merged_reference_go_to_primary_subject(importer, incident, administrator):
    primary = factories.create_subject(incident, reference="K", family_name="", given_names="")
    duplicate = factories.create_subject(incident, reference="A1", family_name="", given_names="")
    subject_merge.merge_subjects(primary=primary, duplicate=duplicate, by=administrator, versions=(1, 1))
    importer("--yes")
    primary.refresh_from_db()
    assert (primary.family_name, primary.exhibits.count()) == ("Ødegård", 3)
