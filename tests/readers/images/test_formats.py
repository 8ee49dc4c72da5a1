"""Tests of decoding for each supported file format."""

import io
from datetime import date

import cv2
import numpy as np
import pydicom
import pypdfium2
import pytest
import skimage.data
from PIL import Image

from matching.engine.types.orientation import Orientation
from matching.readers.images.parsed_file import FileKind, Patient
from matching.readers.images.traversal import read_bytes, read_pages
from tests import sample_files


def create_smile():
    image = Image.new("RGB", (200, 150), (200, 90, 90))
    image.paste((235, 230, 215), (0, 60, 200, 90))
    return image


def parse_single_file(data, name="file"):
    [parsed_file] = read_bytes(name, data)
    return parsed_file


@pytest.mark.parametrize("format_name", sample_files.ENCODERS)
def test_every_encoding_decodes_to_same_pixels(format_name):
    parsed_file = parse_single_file(sample_files.ENCODERS[format_name](sample_files.create_film()))
    assert len(parsed_file.films) == 1, parsed_file.note
    [frame] = parsed_file.films[0].frames * 255
    assert frame.shape == sample_files.create_film().shape
    error = np.abs(frame - sample_files.create_film())
    is_lossy = "JPEG" in format_name and "DICOM" not in format_name
    if is_lossy:
        assert error.mean() < 1.5
    else:
        assert error.max() < 0.6


@pytest.mark.parametrize("name", ["FILM.JPG", "film.dcm", "film.txt", "film.zip", "歯科 Ångström снимок.png"])
def test_format_is_detected_from_content_not_filename(name):
    parsed_file = parse_single_file(sample_files.encode_image(sample_files.create_film()), name)
    assert parsed_file.name == name
    assert np.array_equal(parsed_file.films[0].pixels[0], sample_files.create_film())


def test_16_bit_precision_is_preserved():
    pixels = np.random.default_rng(0).integers(0, 65536, (60, 80)).astype(np.uint16)
    assert np.array_equal(parse_single_file(sample_files.encode_image(pixels)).films[0].pixels[0], pixels)


@pytest.mark.parametrize("format_name", ["TIFF", "PDF"])
def test_each_page_yields_one_film(format_name):
    first = sample_files.create_film(0)
    second = sample_files.create_film(1)
    tiff_options = {"save_all": True, "append_images": [Image.fromarray(second)]}
    parsed_file = parse_single_file(
        sample_files.encode_image(first, "TIFF", **tiff_options)
        if format_name == "TIFF"
        else sample_files.encode_pdf([first], [second])
    )
    assert [film.page for film in parsed_file.films] == [0, 1]
    assert np.array_equal(parsed_file.films[1].pixels[0], second)


def test_multi_frame_angiogram_is_one_cine_run():
    uncompressed_data = sample_files.encode_dicom(
        sample_files.create_cine_run(), Modality="XA", SOPClassUID=pydicom.uid.XRayAngiographicImageStorage
    )
    data = sample_files.compress_dicom(uncompressed_data, "JPEGLosslessProcess14_1")
    [film] = parse_single_file(data).films
    assert np.array_equal(film.pixels, sample_files.create_cine_run())


def test_date_spacing_and_patient_are_parsed():
    tags = {"PatientName": "Ødegård^Åse^Marie", "PatientID": "77", "PatientBirthDate": "19700413", "PatientSex": "F"}
    metadata = parse_single_file(
        sample_files.encode_dicom(
            sample_files.create_film(), StudyDate="20190314", ImagerPixelSpacing=[0.02, 0.02], **tags
        )
    ).metadata
    assert metadata.patient == Patient("Ødegård", "Åse Marie", "77", date(1970, 4, 13), "F")
    assert (metadata.taken_on, metadata.spacing_mm, metadata.standard_orientation) == (date(2019, 3, 14), 0.02, None)


def test_malformed_tags_do_not_prevent_decoding():
    data = sample_files.encode_dicom(
        sample_files.create_film(),
        StudyDate="20190314",
        ImagerPixelSpacing=[0.25, 0.25],
        WindowCenter=77,
        WindowWidth=99,
    )
    parsed_file = parse_single_file(
        data.replace(b"20190314", b"2019-xx-").replace(b"0.25", b"0,25").replace(b"99.0", b"wide")
    )
    assert (parsed_file.metadata.taken_on, parsed_file.metadata.spacing_mm) == (None, None)
    assert np.array_equal(parsed_file.films[0].pixels[0], sample_files.create_film())


@pytest.mark.parametrize(
    ("directions", "laterality", "expected"),
    [
        ("LF", "B", Orientation()),
        ("RF", "B", Orientation(mirrored=True)),
        ("AF", "R", Orientation()),
        ("AF", "L", Orientation(mirrored=True)),
        ("AH", "L", Orientation(turns=2)),
        ("FP", "R", Orientation(turns=1)),
        ("AF", "", None),
        ("", "R", None),
    ],
)
def test_standard_orientation_requires_tags_that_determine_mirroring(directions, laterality, expected):
    data = sample_files.encode_dicom(
        sample_files.create_film(), PatientOrientation=list(directions), ImageLaterality=laterality
    )
    assert parse_single_file(data).metadata.standard_orientation == expected


@pytest.mark.parametrize(
    "format_name",
    ["PNG", "JPEG", "BMP", "WebP", "TIFF", "PDF", "zip", "DICOM, no window", "DICOM, RLE"]
    + [f"DICOM, {name}" for name in sample_files.JPEG_TRANSFER_SYNTAXES],
)
@pytest.mark.parametrize("retained_fraction", [0.01, 0.6])
def test_truncated_file_is_reported_as_damaged(format_name, retained_fraction):
    data = sample_files.ENCODERS[format_name](sample_files.create_film())
    parsed_file = parse_single_file(data[: int(len(data) * retained_fraction)])
    assert (parsed_file.kind, parsed_file.films) == (FileKind.DAMAGED, ())
    assert any(word in parsed_file.note for word in ("cut short", "damaged", "ends before"))


@pytest.mark.parametrize("syntax", [*sample_files.JPEG_TRANSFER_SYNTAXES.values(), "RLELossless"])
def test_truncated_frame_in_complete_file_is_reported_as_damaged(syntax):
    dataset = pydicom.dcmread(
        io.BytesIO(sample_files.compress_dicom(sample_files.encode_dicom(sample_files.create_film()), syntax))
    )
    [frame] = pydicom.encaps.generate_frames(dataset.PixelData, number_of_frames=1)
    dataset.PixelData = pydicom.encaps.encapsulate([frame[: len(frame) // 2]])
    assert parse_single_file(sample_files.encode_dicom(dataset)).kind is FileKind.DAMAGED


@pytest.mark.parametrize(
    ("name", "create_data", "kind", "advice"),
    [
        ("notes.txt", lambda: "Åse: 36 MOD\n".encode(), FileKind.DOCUMENT, "ask the dentist"),
        (
            "notes.docx",
            lambda: sample_files.encode_zip({"[Content_Types].xml": b"<a/>"}),
            FileKind.DOCUMENT,
            "ask the dentist",
        ),
        ("letter.pdf", lambda: sample_files.encode_pdf([]), FileKind.DOCUMENT, "ask the dentist"),
        (
            "smile.jpg",
            lambda: sample_files.encode_image(create_smile(), "JPEG"),
            FileKind.PHOTOGRAPH,
            "Ask",
        ),
        (
            "cat.png",
            lambda: sample_files.encode_image(Image.fromarray(skimage.data.chelsea())),
            FileKind.PHOTOGRAPH,
            "Ask",
        ),
        ("films.rar", lambda: b"Rar!\x1a\x07\1\0" + bytes(99), FileKind.UNOPENED_ARCHIVE, "Unpack it"),
        ("upper.stl", lambda: bytes(80) + b"\2\0\0\0" + bytes(100), FileKind.SURFACE_SCAN, "surface scan"),
        ("lower.stl", lambda: b"solid jaw\n  facet normal 0 0 1\n", FileKind.SURFACE_SCAN, "surface scan"),
        ("cast.obj", lambda: b"# cast\nv 0.1 -2.5 3e-1\n", FileKind.SURFACE_SCAN, "surface scan"),
        ("36.dex", lambda: b"DEX\0\1\2" * 99, FileKind.UNKNOWN, "export"),
        ("36.jpg", lambda: bytes(999), FileKind.DAMAGED, "does not begin like any image"),
        ("36.png", lambda: b"", FileKind.DAMAGED, "empty"),
    ],
)
def test_non_radiograph_file_has_expected_kind_and_advice(name, create_data, kind, advice):
    data = create_data()
    parsed_file = parse_single_file(data, name)
    assert (parsed_file.kind, parsed_file.films, parsed_file.data) == (kind, (), data)
    assert advice in parsed_file.note


@pytest.mark.parametrize("in_dicom", [False, True])
def test_short_jpeg_with_end_marker_is_reported_as_damaged(in_dicom):
    film = sample_files.create_film()
    jpeg = sample_files.encode_image(film, "JPEG")
    data = jpeg[: len(jpeg) // 2] + b"\xff\xd9"
    if in_dicom:
        data = sample_files.encapsulate_dicom(sample_files.create_dataset(film), pydicom.uid.JPEGBaseline8Bit, data)
    parsed_file = parse_single_file(data)
    assert parsed_file.kind is FileKind.DAMAGED
    assert "cut short" in parsed_file.note


@pytest.mark.parametrize("tags", [{"PixelSpacing": [0.2, 0.1]}, {"PixelAspectRatio": [2, 1]}], ids=str)
def test_non_square_pixels_are_resampled(tags):
    film = sample_files.create_film()[:200]
    squashed_film = np.asarray(Image.fromarray(film).reduce((1, 2)))
    parsed_file = parse_single_file(sample_files.encode_dicom(squashed_film, **tags))
    assert np.abs(parsed_file.films[0].frames[0] * 255 - film).mean() < 4
    assert parsed_file.metadata.spacing_mm == (0.1 if "PixelSpacing" in tags else None)


@pytest.mark.parametrize(
    ("tags", "visible_count"),
    [
        (
            {
                "ShutterShape": "RECTANGULAR",
                "ShutterLeftVerticalEdge": 1,
                "ShutterRightVerticalEdge": 60,
                "ShutterUpperHorizontalEdge": 11,
                "ShutterLowerHorizontalEdge": 30,
            },
            1200,
        ),
        ({"ShutterShape": "CIRCULAR", "CenterOfCircularShutter": [20, 50], "RadiusOfCircularShutter": 15}, 750),
        ({"ShutterShape": "POLYGONAL", "VerticesOfThePolygonalShutter": [1, 1, 1, 80, 50, 80]}, 2040),
        ({"ShutterShape": "CIRCULAR"}, 4000),
    ],
)
def test_display_shutter_hides_pixels_outside_it(tags, visible_count):
    data = sample_files.encode_dicom(np.full((50, 80), 200, np.uint8), **tags)
    [page] = read_pages(data)
    assert np.count_nonzero(page) == pytest.approx(visible_count, rel=0.03)
    assert page[0, 20, 50]


def test_encapsulated_pdf_keeps_its_date():
    dataset = sample_files.create_dataset(np.zeros((2, 2), np.uint8), SOPClassUID=pydicom.uid.EncapsulatedPDFStorage)
    del dataset.PixelData
    dataset.ContentDate = "20190314"
    dataset.EncapsulatedDocument = sample_files.encode_pdf([sample_files.create_film()])
    parsed_file = parse_single_file(sample_files.encode_dicom(dataset))
    assert (len(parsed_file.films), parsed_file.metadata.taken_on) == (1, date(2019, 3, 14))


def test_picture_in_pdf_annotation_is_read():
    film = sample_files.create_film()
    document = pypdfium2.PdfDocument(sample_files.encode_pdf([]))
    page = document[0]
    picture = pypdfium2.PdfImage.new(document)
    picture.set_bitmap(pypdfium2.PdfBitmap.from_pil(Image.fromarray(film)))
    height, width = film.shape
    picture.set_matrix(pypdfium2.PdfMatrix(width, 0, 0, height, 60, 300))
    stamp = pypdfium2.raw.FPDFPage_CreateAnnot(page, pypdfium2.raw.FPDF_ANNOT_STAMP)
    pypdfium2.raw.FPDFAnnot_SetRect(stamp, pypdfium2.raw.FS_RECTF(60, 300 + height, 60 + width, 300))
    assert pypdfium2.raw.FPDFAnnot_AppendObject(stamp, picture)
    picture._detach_finalizer()  # the annotation now owns it
    pypdfium2.raw.FPDFPage_CloseAnnot(stamp)
    buffer = io.BytesIO()
    document.save(buffer)
    [parsed_film] = parse_single_file(buffer.getvalue()).films
    assert parsed_film.size == pytest.approx((width, height), abs=2)


@pytest.mark.parametrize(("suffix", "codec"), [("avi", "MJPG"), ("mp4", "mp4v"), ("dcm", "mp4v"), ("tif", None)])
def test_video_and_tiff_stack_are_one_cine_run(tmp_path, suffix, codec):
    frames = sample_files.create_cine_run()
    if codec:
        path = tmp_path / ("run.avi" if suffix == "avi" else "run.mp4")
        writer = cv2.VideoWriter(path, cv2.VideoWriter_fourcc(*codec), 15, frames.shape[:0:-1], isColor=False)
        for frame in frames:
            writer.write(frame)
        writer.release()
        data = path.read_bytes()
    else:
        data = sample_files.encode_tiff(frames, imagej=True, metadata={"axes": "TYX"})
    if suffix == "dcm":
        dataset = sample_files.create_dataset(frames, Modality="XA")
        data = sample_files.encapsulate_dicom(dataset, pydicom.uid.MPEG4HP41, data)
    [film] = parse_single_file(data).films
    assert np.abs(film.pixels.astype(float) - frames).mean() < 5
