"""Tests of reading CT files into volumes. Three beads of different density reveal any mirroring or shear."""

import gzip
import tracemalloc
from dataclasses import replace

import nibabel
import numpy as np
import pytest
from pydicom import uid
from scipy import ndimage

from matching.engine.types.volume import Volume
from matching.readers.images import isolation, limits
from matching.readers.images.containers import FileEntry, create_bytes_entry
from matching.readers.images.parsed_file import FileKind, UnreadableFileError
from matching.readers.images.traversal import read_entries, read_pages
from matching.readers.volumes import resampling
from matching.readers.volumes.selection import iter_volumes
from tests import ct_files, sample_files

AIR = -1000
BEAD_RADIUS_MM = 3.5
BEAD_CENTRES = {500: (8, 8, 9), 1500: (24, 10, 12), 2500: (10, 22, 22)}  # patient coordinates, by Hounsfield value


def sample_beads(points):
    values = np.full(points.shape[:-1], AIR, np.int16)
    for value, centre in BEAD_CENTRES.items():
        values[np.linalg.norm(points - centre, axis=-1) < BEAD_RADIUS_MM] = value
    return values


def create_volume(spacing_mm=(0.8, 1.0, 1.25), **geometry):
    volume = Volume(np.zeros((26, 32, 40), np.int16), spacing_mm, **geometry)
    indices = np.moveaxis(np.indices(volume.voxels.shape)[::-1], 0, -1)
    return replace(volume, voxels=sample_beads(indices @ volume.to_patient[:3, :3].T + volume.origin_mm))


def encode_slices(heights_mm, tilt_degrees=0):
    """Return a series at `heights_mm`, whose file names and instance numbers are in another order."""
    down_column = np.array([0, np.cos(np.radians(tilt_degrees)), -np.sin(np.radians(tilt_degrees))])
    rows, columns = np.indices((36, 32))[..., None]
    files = {}
    for number, height_mm in enumerate(np.random.default_rng(0).permutation(heights_mm)):
        position = np.array([0, 0, height_mm])
        pixels = sample_beads(position + rows * down_column + columns * [1, 0, 0])
        files[f"ct/{number}"] = ct_files.encode_slice(pixels, position, [1, 0, 0, *down_column], InstanceNumber=number)
    return files


def parse_files(files):
    return read_entries([create_bytes_entry(name, data) for name, data in files.items()])


def read_first_volume(files):
    (scan_volume,) = [next(iter_volumes(parsed_file.scan_files)) for parsed_file in parse_files(files)]
    return scan_volume


def assert_beads_are_placed(volume):
    labels, count = ndimage.label(volume.voxels > 0)
    centres = {}
    for label in range(1, count + 1):
        index = ndimage.center_of_mass(labels == label)
        centres[volume.voxels[labels == label].max()] = (volume.to_patient @ [*index[::-1], 1])[:3]
    assert centres.keys() == BEAD_CENTRES.keys()
    offsets = np.array([centres[value] - centre for value, centre in BEAD_CENTRES.items()])
    assert np.abs(offsets - offsets[0]).max() < 0.6


ENCODERS = {
    "directory": ct_files.encode_series,
    "zip": lambda volume: {"d.zip": sample_files.encode_zip(ct_files.encode_series(volume))},
    "enhanced": lambda volume: {"ct.dcm": ct_files.encode_enhanced_dicom(volume)},
    "NIfTI": lambda volume: {"ct.nii": ct_files.encode_nifti(volume)},
    "NIfTI 2": lambda volume: {"ct.nii.gz": gzip.compress(ct_files.encode_nifti(volume, nibabel.Nifti2Image))},
    "NRRD": lambda volume: {"ct.nrrd": ct_files.encode_nrrd(volume)},
    "raw NRRD in a zip": lambda volume: {"d.zip": sample_files.encode_zip({"ct": ct_files.encode_nrrd(volume, "raw")})},
}
GEOMETRIES = {
    "axial": {},
    "left-handed coronal": {"origin_mm": (31, 31, 0), "directions": ((-1, 0, 0), (0, 0, 1), (0, -1, 0))},
}


@pytest.mark.parametrize("geometry", GEOMETRIES)
@pytest.mark.parametrize("file_format", ENCODERS)
def test_format_keeps_values_and_patient_coordinates(file_format, geometry):
    scan_volume = read_first_volume(ENCODERS[file_format](create_volume(**GEOMETRIES[geometry])))
    assert_beads_are_placed(scan_volume.volume)
    assert (scan_volume.notes, scan_volume.has_patient_orientation) == ((), True)


@pytest.mark.parametrize(
    ("heights_mm", "tilt_degrees"),
    [(np.arange(40), 25), (np.r_[0:14:0.5, 14:32:1.5], 0), (np.r_[0:30, 10:20], 0)],
    ids=["gantry tilt", "uneven spacing", "repeated slices"],
)
def test_irregular_series_is_placed_by_position(heights_mm, tilt_degrees):
    scan_volume = read_first_volume(encode_slices(heights_mm, tilt_degrees))
    assert_beads_are_placed(scan_volume.volume)
    assert scan_volume.notes == ()


def test_missing_slices_are_reported_and_interpolated():
    scan_volume = read_first_volume(encode_slices(np.r_[0:9, 10:21, 23:30]))
    assert_beads_are_placed(scan_volume.volume)
    assert "3 slices are missing or damaged. The widest gap, of 3 mm, is interpolated." in scan_volume.notes[0]


def test_wide_gap_is_left_empty():
    scan_volume = read_first_volume(encode_slices(np.r_[-10:13, 22:30]))
    assert "left empty" in scan_volume.notes[0]
    assert (scan_volume.volume.voxels[23:32] == AIR).all()


def test_truncated_slice_counts_as_missing():
    files = ct_files.encode_series(create_volume())
    files["ct/0012.dcm"] = files["ct/0012.dcm"][:-100]
    assert read_first_volume(files).notes[0].startswith("One slice is missing or damaged.")


def test_volume_without_orientation_has_unknown_sides():
    scan_volume = read_first_volume({"ct.nii": ct_files.encode_nifti(create_volume(), has_orientation=False)})
    assert not scan_volume.has_patient_orientation
    assert "left and right" in scan_volume.notes[0]


def test_unsigned_cbct_values_are_not_clipped():
    volume = create_volume()
    unsigned_volume = replace(volume, voxels=(volume.voxels - AIR).astype(np.uint16) * 18)
    assert len(np.unique(read_first_volume(ct_files.encode_series(unsigned_volume)).volume.voxels)) == 4


def test_disc_offers_thinnest_series_first():
    scout = ct_files.encode_slice(np.zeros((64, 64)), (0, 0, 0), ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    files = {"disc/scout/1": scout}
    for name, gap_mm in {"Soft": 3, "Bone": 1}.items():
        volume = create_volume((1, 1, gap_mm))
        files |= ct_files.encode_series(volume, f"disc/{name}", StudyInstanceUID="1.2", SeriesDescription=name)
    (parsed_file,) = parse_files(files)
    descriptions = [scan_volume.description for scan_volume in iter_volumes(parsed_file.scan_files)]
    assert descriptions == ["Bone, 26 slices 1 mm apart", "Soft, 26 slices 3 mm apart"]


def test_scans_of_two_patients_are_not_merged():
    files = ct_files.encode_series(create_volume(), "a", PatientName="A")
    files |= ct_files.encode_series(create_volume(), "b", PatientName="B")
    names = {parsed_file.name: parsed_file.metadata.patient.family_name for parsed_file in parse_files(files)}
    assert names == {"a/slices.zip": "A", "b/slices.zip": "B"}


@pytest.mark.parametrize(
    ("create_files", "message"),
    [
        (lambda: {"1": ct_files.encode_slice(np.zeros((64, 64)), (0, 0, 0), ImageType=["LOCALIZER"])}, "scout"),
        (lambda: encode_slices([3]), "only one slice"),
        (lambda: encode_slices(np.arange(0, 200, 10)), "10 mm apart"),
        (lambda: ct_files.encode_series(create_volume(), Modality="MR"), "MR, not CT"),
        (lambda: {"ct.nii": ct_files.encode_nifti(create_volume())[:-5000]}, "cut short"),
        (lambda: {"ct.nrrd": ct_files.encode_nrrd(create_volume())[:-200]}, "could not be read"),
        (lambda: {"ct.nrrd": b"NRRD0004\ntype: short\n\n"}, "header is damaged"),
        (lambda: {"ct.nhdr": b"NRRD0004\ntype: short\ndata file: ct.raw\n\n"}, "in another file"),
    ],
)
def test_unusable_scan_gets_its_reason(create_files, message):
    with pytest.raises(UnreadableFileError, match=message):
        read_first_volume(create_files())


def test_reconstructed_picture_is_a_radiograph():
    data = sample_files.encode_dicom(
        sample_files.create_film(), Modality="CT", SOPClassUID=uid.SecondaryCaptureImageStorage, StudyInstanceUID="1.2"
    )
    files = ct_files.encode_series(create_volume(), StudyInstanceUID="1.2") | {"ct/panoramic": data}
    picture, scan = parse_files(files)
    assert (picture.name, picture.kind, scan.kind) == ("ct/panoramic", FileKind.IMAGE, FileKind.VOLUME)
    assert np.array_equal(read_pages(data)[0], picture.films[0].pixels)


def test_whole_body_is_cropped_to_head_without_loading_it():
    heights, rows, columns = np.ogrid[0:1800:2, -192:192:3, -192:192:3]
    distances = np.sqrt((heights - 400) ** 2 + rows**2 + columns**2)  # the arms are raised beyond the head
    voxels = np.where((distances > 70) & (distances < 80), 1200, 0).astype(np.int16)
    voxels[700:720, 60:70, 60:70] = 3000  # a hip prosthesis
    files = {"body.nii": ct_files.encode_nifti(Volume(voxels, (3, 3, 2)))}
    tracemalloc.start()
    volume = read_first_volume(files).volume
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.count_nonzero(volume.voxels == 1200) == np.count_nonzero(voxels == 1200)
    assert len(volume.voxels) * volume.spacing_mm[2] < 400
    assert peak_bytes < voxels.nbytes


def test_volume_over_voxel_limit_is_reduced(monkeypatch):
    monkeypatch.setattr(resampling, "MAX_VOXEL_COUNT", 8000)
    volume = read_first_volume(ct_files.encode_series(create_volume())).volume
    assert volume.voxels.shape == (13, 16, 20)
    assert_beads_are_placed(volume)


def test_oversized_directory_is_refused_before_its_slices_are_read(monkeypatch):
    entries = [create_bytes_entry(name, data) for name, data in ct_files.encode_series(create_volume()).items()]
    monkeypatch.setattr(limits, "MAX_SCAN_BYTES", sum(entry.size for entry in entries) - 1)
    read_names = []
    read_prefix = FileEntry.read_prefix

    def record_read(entry, byte_count):
        if byte_count == entry.size + 1:  # as `read` requests
            read_names.append(entry.name)
        return read_prefix(entry, byte_count)

    monkeypatch.setattr(FileEntry, "read_prefix", record_read)
    (parsed_file,) = read_entries(entries)
    assert (parsed_file.kind, len(read_names)) == (FileKind.TOO_LARGE, 1)


def test_slices_share_one_decoder_where_processes_are_not_reused(monkeypatch):
    monkeypatch.setattr(isolation, "REUSE_PROCESSES", False)
    decoder = isolation._acquire_decoder()
    sessions = []
    monkeypatch.setattr(isolation, "_acquire_decoder", lambda: sessions.append(decoder) or decoder)
    monkeypatch.setattr(isolation, "_stop_decoder", lambda process: None)
    read_first_volume(ct_files.encode_series(create_volume()))
    isolation._idle_decoders.append(decoder)
    assert len(sessions) == 4  # the sample, the headers, the value range and the pixels
