"""Generators of test files in the formats that dentists and mortuaries send, based on synthetic radiographs."""

import csv
import io
import math
import tempfile
import zipfile
from functools import cache, partial

import cv2
import gdcm
import imagecodecs
import numpy as np
import openpyxl
import pydicom
import tifffile
from fpdf import FPDF
from PIL import ExifTags, Image, ImageDraw
from pydicom import uid

from matching.lab.synthetic import bitewing, make_person, periapical
from matching.lab.synthetic.angiograms import cine_run

INTRAORAL_SOP_CLASS = uid.DigitalIntraOralXRayImageStorageForPresentation


def convert_to_uint8(image):
    return np.rint(image * 255).astype(np.uint8)


@cache
def create_film(person=0, seed=0):
    """Return a uint8 radiograph of tooth 36: a bitewing if `person` is even, and a periapical if it is odd."""
    render = periapical if person % 2 else bitewing
    return convert_to_uint8(render(make_person(person), tooth=36, seed=seed, pixels_per_mm=9).image)


@cache
def create_cine_run():
    """Return a uint8 angiogram of shape (5, 256, 256)."""
    return convert_to_uint8(cine_run(1, count=5, side=256))


def scale_to_bit_depth(pixels, bits):
    """Return uint8 `pixels` as uint16, scaled to [0, 2**bits - 1]."""
    return np.rint(pixels / 255 * (2**bits - 1)).astype(np.uint16)


def encode_image(image, format="PNG", **options):
    """Encode an array or a Pillow image with Pillow."""
    if isinstance(image, np.ndarray):
        image = Image.fromarray(image)
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def encode_zip(files, compression=zipfile.ZIP_DEFLATED):
    """Return a zip of `files`, which maps names to bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, compression)
    return buffer.getvalue()


def write_files(directory, files):
    """Write `files`, which maps relative paths to bytes, under `directory`, and return `directory`."""
    for name, data in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return directory


def create_dataset(pixels, bits=None, photometric="MONOCHROME2", **tags):
    """Return an intraoral DICOM dataset of `pixels`, updated with `tags`."""
    dataset = pydicom.Dataset()
    dataset.set_pixel_data(pixels, photometric, bits or 8 * pixels.itemsize)
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.update({"SOPClassUID": INTRAORAL_SOP_CLASS, "SOPInstanceUID": "1.2.3", "Modality": "IO", **tags})
    return dataset


def encode_dicom(source, *args, **tags):
    """Encode a dataset, or pixels with the further arguments of `create_dataset`, as a DICOM file."""
    dataset = source if isinstance(source, pydicom.Dataset) else create_dataset(source, *args, **tags)
    buffer = io.BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def compress_dicom(data, syntax, **tags):
    """Transcode a DICOM file to the GDCM transfer syntax named `syntax`, then overwrite `tags`."""
    with tempfile.TemporaryDirectory() as directory:
        path = f"{directory}/image"
        pydicom.dcmread(io.BytesIO(data)).save_as(path)
        reader = gdcm.ImageReader()
        reader.SetFileName(path)
        assert reader.Read()
        transcoder = gdcm.ImageChangeTransferSyntax()
        transcoder.SetTransferSyntax(gdcm.TransferSyntax(getattr(gdcm.TransferSyntax, syntax)))
        transcoder.SetInput(reader.GetImage())
        assert transcoder.Change()
        writer = gdcm.ImageWriter()
        writer.SetFileName(path)
        writer.SetFile(reader.GetFile())
        writer.SetImage(transcoder.GetOutput())
        assert writer.Write()
        dataset = pydicom.dcmread(path)
    assert dataset.file_meta.TransferSyntaxUID.is_compressed
    dataset.update(tags)
    return encode_dicom(dataset)


def create_sheet(films, background_level, columns=5, gap=14, margin=70):
    """Return a captioned grid of `films` as a uint8 array, and the (left, top, right, bottom) box of each film."""
    cell_height, cell_width = np.add(np.max([film.shape for film in films], axis=0), [gap + 22, gap])
    column_count = min(columns, len(films))
    row_count = math.ceil(len(films) / column_count)
    page_size = (column_count * cell_width + 2 * margin, row_count * cell_height + 2 * margin)
    page = Image.new("L", page_size, background_level)
    text_level = 255 - background_level
    draw = ImageDraw.Draw(page)
    draw.text((margin, 14), "HARBOUR DENTAL PRACTICE  Full mouth series", text_level, font_size=30)
    boxes = []
    for index, film in enumerate(films):
        row, column = divmod(index, column_count)
        left = int(margin + column * cell_width)
        top = int(margin + row * cell_height)
        height, width = film.shape
        page.paste(Image.fromarray(film), (left, top))
        boxes.append((left, top, left + width, top + height))
        draw.text((left, top + height + 5), f"Film {index + 1}, 14 March 2019", text_level, font_size=15)
    return np.asarray(page), boxes


def create_notes_page():
    """Return a page of written dental notes as a uint8 array."""
    page = Image.new("L", (620, 877), 246)
    draw = ImageDraw.Draw(page)
    for line_index in range(28):
        text = f"{line_index + 1} March: examined, 36 MOD amalgam, recall"
        draw.text((50, 60 + 26 * line_index), text, 30, font_size=19)
    return np.asarray(page)


def encode_pdf(*pages):
    """Return a PDF letter with one page for each list of images in `pages`."""
    document = FPDF(unit="pt", format="A4")
    document.set_font("Helvetica")
    for images in pages:
        document.add_page()
        document.text(60, 60, "Dear colleague, here are the records that you asked for.")
        for index, image in enumerate(images):
            document.image(Image.fromarray(image), x=60, y=100 + 220 * index, w=image.shape[1] / 2)
    return bytes(document.output())


def simulate_photograph(pixels):
    """Return an RGB photograph of a film on a light box, with perspective, uneven lighting, noise and a tint."""
    height, width = pixels.shape
    film_corners = np.float32([[0, 0], [width, 0], [width, height], [0, height]])
    photograph_corners = np.float32([[150, 120], [650, 138], [640, 530], [138, 505]])
    homography = cv2.getPerspectiveTransform(film_corners - 0.5, photograph_corners - 0.5)
    luma = cv2.warpPerspective(pixels * 0.8 + 10, homography, (800, 640), borderValue=245)
    luma = luma * np.linspace(0.93, 1, 800) + np.random.default_rng(0).normal(0, 1.5, luma.shape)
    return Image.fromarray(np.clip(luma[..., None] * [0.93, 0.98, 1.03], 0, 255).astype(np.uint8))


def encode_csv(rows, delimiter=",", encoding="utf-8"):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows(rows)
    return buffer.getvalue().encode(encoding)


def encode_workbook(rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


def _encode_with_exif_rotation(pixels, format, **options):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # rotate 90 degrees clockwise for display
    return encode_image(np.rot90(pixels), format, exif=exif, **options)


def _convert_to_shuffled_palette(pixels):
    permutation = np.random.default_rng(0).permutation(256).astype(np.uint8)
    image = Image.fromarray(permutation[pixels])
    image.putpalette(np.repeat(np.argsort(permutation), 3).astype(np.uint8).tobytes())
    return image


def encode_tiff(pixels, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, pixels, **options)
    return buffer.getvalue()


def _create_voi_lut_sequence(bits):
    """Return a VOI LUT that maps the output range of `_scale_to_narrow_range` linearly to `bits` bits."""
    table = np.linspace(0, 1, 1021) * (2**bits - 1)
    item = pydicom.Dataset()
    item.add_new("LUTDescriptor", "US", [len(table), 1000, bits])
    item.add_new("LUTData", "OW", np.rint(table).astype("<u2").tobytes())
    return [item]


def _encode_dicom_without_file_meta(pixels):
    dataset = create_dataset(pixels)
    del dataset.file_meta
    buffer = io.BytesIO()
    dataset.save_as(buffer, implicit_vr=True, little_endian=True)
    return buffer.getvalue()


def _scale_to_narrow_range(pixels):
    """Map uint8 `pixels` to [1000, 2020], which needs a window or a VOI LUT to display at full contrast."""
    return pixels.astype(np.uint16) * 4 + 1000


def _encode_12_bit_dicom(pixels):
    return encode_dicom(scale_to_bit_depth(pixels, 12), 12)


def _encode_compressed_dicom(pixels, *, encode, syntax, tags):
    return compress_dicom(encode(pixels), syntax, **tags)


def encapsulate_dicom(dataset, syntax, codestream):
    """Encode `dataset` with `codestream` as its pixel data."""
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = pydicom.encaps.encapsulate([codestream])
    dataset["PixelData"].VR = "OB"
    dataset["PixelData"].is_undefined_length = True
    return encode_dicom(dataset)


def _encode_dicom_with_codec(pixels, *, syntax, encode):
    deep_pixels = scale_to_bit_depth(pixels, 12)
    return encapsulate_dicom(create_dataset(deep_pixels, 12), syntax, encode(deep_pixels))


def _encode_dicom_in_high_bits(pixels):
    deep_pixels = scale_to_bit_depth(pixels, 12)
    return encode_dicom(deep_pixels, 12, PixelData=(deep_pixels << 4).tobytes(), HighBit=15)


def _encode_dicom_with_functional_groups(pixels):
    window = pydicom.Dataset()
    window.update(NARROW_WINDOW_TAGS)
    groups = pydicom.Dataset()
    groups.FrameVOILUTSequence = [window]
    return encode_dicom(_scale_to_narrow_range(pixels), 12, SharedFunctionalGroupsSequence=[groups])


_encode_12_bit_jpeg = partial(imagecodecs.jpeg8_encode, level=100, bitspersample=12)
NARROW_WINDOW_TAGS = {"WindowCenter": 1510.5, "WindowWidth": 1021}
JPEG_TRANSFER_SYNTAXES = {
    "lossless JPEG": "JPEGLosslessProcess14_1",
    "JPEG-LS": "JPEGLSLossless",
    "JPEG 2000": "JPEG2000Lossless",
}

# Each function encodes uint8 pixels as a file that must decode to the same grey levels.
ENCODERS = {
    "PNG": encode_image,
    "JPEG": partial(encode_image, format="JPEG", quality=97),
    "12-bit JPEG": lambda pixels: _encode_12_bit_jpeg(scale_to_bit_depth(pixels, 12)),
    "BMP": partial(encode_image, format="BMP"),
    "WebP": partial(encode_image, format="WEBP", lossless=True, method=0),
    "TIFF": partial(encode_image, format="TIFF", compression="tiff_lzw"),
    "16-bit PNG": lambda pixels: encode_image(scale_to_bit_depth(pixels, 16)),
    "16-bit big-endian TIFF": lambda pixels: encode_tiff(scale_to_bit_depth(pixels, 16), byteorder=">"),
    "16-bit TIFF, white is zero": lambda pixels: encode_tiff(~scale_to_bit_depth(pixels, 16), photometric="miniswhite"),
    "8-bit TIFF, white is zero": lambda pixels: encode_tiff(~pixels, photometric="miniswhite"),
    "float TIFF": lambda pixels: encode_tiff(np.float32(pixels / 255)),
    "12 bits in PNG": lambda pixels: encode_image(scale_to_bit_depth(pixels, 12)),
    "12 bits in TIFF": lambda pixels: encode_tiff(scale_to_bit_depth(pixels, 12)),
    "12 bits in colour PNG": lambda pixels: cv2.imencode(".png", np.dstack([scale_to_bit_depth(pixels, 12)] * 3))[
        1
    ].tobytes(),
    "12 bits in colour TIFF": lambda pixels: encode_tiff(np.dstack([scale_to_bit_depth(pixels, 12)] * 3)),
    "palette": lambda pixels: encode_image(_convert_to_shuffled_palette(pixels)),
    "alpha": lambda pixels: encode_image(np.dstack([pixels, pixels, pixels, np.full_like(pixels, 200)])),
    "grey with alpha": lambda pixels: encode_image(np.dstack([pixels, np.full_like(pixels, 255)])),
    "12 bits in grey PNG with alpha": lambda pixels: imagecodecs.png_encode(
        np.dstack([scale_to_bit_depth(pixels, 12), np.full(pixels.shape, 65535, np.uint16)])
    ),
    "CMYK JPEG": lambda pixels: encode_image(Image.fromarray(pixels).convert("CMYK"), "JPEG", quality=97),
    "CMYK TIFF": lambda pixels: encode_image(Image.fromarray(pixels).convert("CMYK"), "TIFF"),
    "EXIF rotation, JPEG": partial(_encode_with_exif_rotation, format="JPEG", quality=97),
    "EXIF rotation, TIFF": partial(_encode_with_exif_rotation, format="TIFF"),
    "PDF": lambda pixels: encode_pdf([pixels]),
    "zip": lambda pixels: encode_zip({"IMAGES/1": encode_dicom(pixels)}),
    "DICOM, no window": _encode_12_bit_dicom,
    "DICOM, no preamble": lambda pixels: _encode_12_bit_dicom(pixels)[132:],
    "DICOM, no file header": _encode_dicom_without_file_meta,
    "DICOM, 12 bits declared as 16": lambda pixels: encode_dicom(scale_to_bit_depth(pixels, 12)),
    "DICOM, RGB": lambda pixels: encode_dicom(np.dstack([pixels] * 3), 8, "RGB"),
    "DICOM, MONOCHROME1": lambda pixels: encode_dicom(scale_to_bit_depth(~pixels, 12), 12, "MONOCHROME1"),
    "DICOM, MONOCHROME1 and window": lambda pixels: encode_dicom(
        _scale_to_narrow_range(~pixels), 12, "MONOCHROME1", **NARROW_WINDOW_TAGS
    ),
    "DICOM, MONOCHROME1 and INVERSE": lambda pixels: encode_dicom(
        _scale_to_narrow_range(~pixels), 12, "MONOCHROME1", PresentationLUTShape="INVERSE", **NARROW_WINDOW_TAGS
    ),
    "DICOM, window": lambda pixels: encode_dicom(_scale_to_narrow_range(pixels), 12, **NARROW_WINDOW_TAGS),
    "DICOM, out-of-range window": partial(encode_dicom, WindowCenter=9000, WindowWidth=10),
    "DICOM, VOI LUT": lambda pixels: encode_dicom(
        _scale_to_narrow_range(pixels), 12, VOILUTSequence=_create_voi_lut_sequence(12)
    ),
    "DICOM, 8-bit VOI LUT": lambda pixels: encode_dicom(
        _scale_to_narrow_range(pixels), 12, VOILUTSequence=_create_voi_lut_sequence(8)
    ),
    "DICOM, VOI LUT and window": lambda pixels: encode_dicom(
        _scale_to_narrow_range(pixels), 12, VOILUTSequence=_create_voi_lut_sequence(12), **NARROW_WINDOW_TAGS
    ),
    "DICOM, signed": lambda pixels: encode_dicom(scale_to_bit_depth(pixels, 12).astype(np.int16) - 2048, 12),
    "DICOM, signed and rescaled": lambda pixels: encode_dicom(
        pixels.astype(np.int16) * 2 - 300, RescaleSlope=2, RescaleIntercept=1600, **NARROW_WINDOW_TAGS
    ),
    "DICOM, window for 8 bits": lambda pixels: encode_dicom(
        scale_to_bit_depth(pixels, 12), 12, WindowCenter=127, WindowWidth=255
    ),
    "DICOM, window for 12 bits": partial(encode_dicom, WindowCenter=2048, WindowWidth=4096),
    "DICOM, window in functional groups": _encode_dicom_with_functional_groups,
    "DICOM, high bit 15": _encode_dicom_in_high_bits,
    "DICOM, 12-bit JPEG": partial(_encode_dicom_with_codec, syntax=uid.JPEGExtended12Bit, encode=_encode_12_bit_jpeg),
    "DICOM, JPEG with trailing padding": partial(
        _encode_dicom_with_codec,
        syntax=uid.JPEGExtended12Bit,
        encode=lambda pixels: _encode_12_bit_jpeg(pixels) + b"\xff" * 64,
    ),
    "DICOM, HTJ2K": partial(
        _encode_dicom_with_codec, syntax=uid.HTJ2KLossless, encode=partial(imagecodecs.htj2k_encode, reversible=True)
    ),
    "DICOM, RLE": lambda pixels: compress_dicom(_encode_12_bit_dicom(pixels), "RLELossless"),
    **{
        f"DICOM, {name}{suffix}": partial(_encode_compressed_dicom, encode=encode, syntax=syntax, tags=tags)
        for name, syntax in JPEG_TRANSFER_SYNTAXES.items()
        for suffix, encode, tags in [
            ("", _encode_12_bit_dicom, {}),
            (", bit depth overstated", encode_dicom, {"BitsAllocated": 16, "BitsStored": 12, "HighBit": 11}),
            (", bit depth understated", _encode_12_bit_dicom, {"BitsAllocated": 8, "BitsStored": 8, "HighBit": 7}),
        ]
    },
}
