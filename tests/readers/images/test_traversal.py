"""Tests of directory and archive traversal, and of merging frames into series."""

import numpy as np
import pytest

from matching.engine.types.enums import Modality
from matching.readers.images.parsed_file import FileKind
from matching.readers.images.traversal import read_bytes, read_pages, read_path
from tests import sample_files

IGNORED_FILES = {
    "DICOMDIR": b"\0" * 128 + b"DICM",
    "autorun.inf": b"[autorun]",
    "Viewer/viewer.exe": b"MZ" + bytes(200),
    "Viewer/viewer.ini": b"[viewer]",
    "__MACOSX/IMAGES/._IM1": b"\0\5\26\7",
}


@pytest.fixture(params=["directory", "zip"])
def file_parser(request, tmp_path):
    """Return a function that parses {name: bytes} from a directory or a zip, and returns the results by name."""

    def parse_from_directory(files, modality=None):
        return {
            parsed_file.name: parsed_file
            for parsed_file in read_path(sample_files.write_files(tmp_path, files), modality)
        }

    def parse_from_zip(files, modality=None):
        return {
            parsed_file.name.removeprefix("d.zip/"): parsed_file
            for parsed_file in read_bytes("d.zip", sample_files.encode_zip(files), modality)
        }

    return parse_from_directory if request.param == "directory" else parse_from_zip


def encode_frame_files(prefix):
    return {
        f"{prefix}{index + 8}.png": sample_files.encode_image(frame)
        for index, frame in enumerate(sample_files.create_cine_run())
    }


def test_disc_yields_images_and_reports_ignored_files(file_parser):
    images = {
        "IMAGES/IM1": sample_files.encode_dicom(sample_files.create_film()),
        "IMAGES/IM2": b"\x89PNG broken",
        "IMAGES/IM3": sample_files.encode_dicom(sample_files.create_film(1)),
    }
    kinds = {name: parsed_file.kind for name, parsed_file in file_parser(images | IGNORED_FILES).items()}
    assert kinds == dict.fromkeys(IGNORED_FILES, FileKind.IGNORED) | dict(
        zip(images, [FileKind.IMAGE, FileKind.DAMAGED, FileKind.IMAGE])
    )


@pytest.mark.parametrize("modality", [Modality.ANGIOGRAPHY, None])
def test_frame_directory_is_merged_in_natural_order(file_parser, modality):
    parsed_files = file_parser(
        encode_frame_files("lca/") | {"lca/report.txt": b"Normal", "lca/9b.png": b"\x89PNG broken"}, modality
    )
    cine_run = parsed_files.pop("lca/frames.zip")
    assert np.array_equal(cine_run.films[0].pixels, sample_files.create_cine_run())
    assert np.array_equal(read_pages(cine_run.data)[0], sample_files.create_cine_run())
    assert {name: parsed_file.kind for name, parsed_file in parsed_files.items()} == {
        "lca/report.txt": FileKind.DOCUMENT,
        "lca/9b.png": FileKind.DAMAGED,
    }


def test_top_level_frames_are_not_merged(tmp_path):
    parsed_files = list(read_path(sample_files.write_files(tmp_path, encode_frame_files("")), Modality.ANGIOGRAPHY))
    assert [len(parsed_file.films[0].pixels) for parsed_file in parsed_files] == [1] * 5


def test_dental_films_of_equal_size_are_not_merged(file_parser):
    files = {f"2019/{seed}.png": sample_files.encode_image(sample_files.create_film(0, seed)) for seed in range(3)}
    assert len(file_parser(files)) == 3


def test_frames_of_different_patients_are_not_merged(file_parser):
    files = {
        f"xa/{index}": sample_files.encode_dicom(frame, Modality="XA", PatientName="B" if index == 0 else "A")
        for index, frame in enumerate(sample_files.create_cine_run())
    }
    parsed_files = file_parser(files, Modality.ANGIOGRAPHY).values()
    frame_counts = {
        parsed_file.metadata.patient.family_name: len(parsed_file.films[0].pixels) for parsed_file in parsed_files
    }
    assert frame_counts == {"A": 4, "B": 1}


def test_volume_slices_are_merged_into_one_file(file_parser):
    parsed_files = file_parser(
        {
            f"ct/{index}": sample_files.encode_dicom(frame, Modality="CT")
            for index, frame in enumerate(sample_files.create_cine_run())
        }
    )
    assert {name: parsed_file.kind for name, parsed_file in parsed_files.items()} == {"ct/slices.zip": FileKind.VOLUME}


def test_archive_member_names_are_sanitized():
    [parsed_file] = read_bytes(
        "d.zip", sample_files.encode_zip({"..\\../x/\x1b1.png": sample_files.encode_image(sample_files.create_film())})
    )
    assert parsed_file.name == "d.zip/x/\ufffd1.png"


def test_corrupt_member_does_not_affect_other_members():
    data = sample_files.encode_zip(
        {"a.txt": b"first note", "b.png": sample_files.encode_image(sample_files.create_film())}, compression=0
    )
    kinds = [parsed_file.kind for parsed_file in read_bytes("d.zip", data.replace(b"first", b"worst"))]
    assert kinds == [FileKind.DAMAGED, FileKind.IMAGE]


def encode_frames(series_uid, directory=""):
    """Return the frames of a run as DICOM files, whose names sort in the reverse of their order."""
    return {
        f"{directory}{series_uid}.{9 - index}.dcm": sample_files.encode_dicom(
            frame, Modality="XA", SeriesInstanceUID=series_uid, InstanceNumber=index + 1
        )
        for index, frame in enumerate(sample_files.create_cine_run())
    }


def test_loose_frames_of_one_series_become_one_run_in_instance_order(tmp_path):
    files = encode_frames("2.25.1")
    frames = [next(read_bytes(name, data)).films[0].pixels for name, data in files.items()]
    [run] = read_path(sample_files.write_files(tmp_path, files), Modality.ANGIOGRAPHY)
    assert np.array_equal(run.films[0].pixels, np.concatenate(frames))
    assert np.array_equal(read_pages(run.data)[0], run.films[0].pixels)


def test_frames_of_different_series_are_never_merged(file_parser):
    still = sample_files.encode_dicom(sample_files.create_cine_run()[3], Modality="XA", SeriesInstanceUID="2.25.3")
    files = {**encode_frames("2.25.1", "disc/"), **encode_frames("2.25.2", "disc/"), "disc/still.dcm": still}
    frame_counts = {name: len(run.films[0].pixels) for name, run in file_parser(files, Modality.ANGIOGRAPHY).items()}
    assert frame_counts == {"disc/frames-1.zip": 5, "disc/frames-2.zip": 5, "disc/still.dcm": 1}
