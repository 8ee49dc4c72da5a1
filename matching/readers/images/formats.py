"""File format detection by signature."""

import re
import zlib
from enum import StrEnum

GZIP_SIGNATURE = b"\x1f\x8b"
HEAD_BYTES = 32_774  # the length of the prefix that the signatures are matched against; a disc image has the last


class FileFormat(StrEnum):
    """A family of file formats. The value of each of DECODABLE_FORMATS is the name of the module that decodes it."""

    RASTER = "raster"
    TIFF = "tiff"
    VIDEO = "video"
    DICOM = "dicom"
    PDF = "pdf"
    VOLUME = "volume"  # NIfTI or NRRD
    ZIP = "zip"
    TAR = "tar"
    COMPRESSED = "compressed"  # one gzip, bzip2 or xz stream
    SEVEN_ZIP = "seven_zip"
    DISC_IMAGE = "disc_image"
    EMAIL = "email"
    OLE = "ole"  # an Outlook message, or a document of Office 2003
    OFFICE = "office"  # Office Open XML or OpenDocument
    UNSUPPORTED_ARCHIVE = "unsupported_archive"
    SURFACE_SCAN = "surface_scan"
    DOCUMENT = "document"
    PROGRAM = "program"
    UNKNOWN = "unknown"


DECODABLE_FORMATS = {FileFormat.RASTER, FileFormat.TIFF, FileFormat.VIDEO, FileFormat.DICOM, FileFormat.PDF}
COMPOUND_DOCUMENT_FORMATS = {FileFormat.EMAIL, FileFormat.OLE, FileFormat.OFFICE}  # these may have files inside
CONTAINER_FORMATS = {
    FileFormat.ZIP,
    FileFormat.TAR,
    FileFormat.COMPRESSED,
    FileFormat.SEVEN_ZIP,
    FileFormat.DISC_IMAGE,
    *COMPOUND_DOCUMENT_FORMATS,
}

_NIFTI_SIGNATURE = rb".{344}n\+1\0|....n\+2\0"
# The first match wins. DICOM is first because its preamble may contain a TIFF header.
_SIGNATURES = (
    (FileFormat.DICOM, rb".{128}DICM|DICM\x02\0|[\x02\x08]\0[\0-\x20]\0(?:UL|UI|CS|OB|..\0\0)"),
    (FileFormat.VOLUME, rb"NRRD000\d|" + _NIFTI_SIGNATURE),
    (FileFormat.TAR, rb".{257}ustar[ \0]"),
    (FileFormat.DISC_IMAGE, rb".{32769}(?:CD001|BEA01)"),
    (FileFormat.RASTER, rb"\xff\xd8\xff|\x89PNG|BM.{12}[\x0c-\x7c]\0\0\0|RIFF....WEBP|GIF8[79]a"),
    (FileFormat.TIFF, rb"II[*+]\0|MM\0[*+]"),
    (FileFormat.RASTER, rb"....ftyp(?:hei[cxms]|hev[cx]|m[is]f1|avif)|\0\0\0\x0cjP  |\xff\x4f\xff\x51"),
    (FileFormat.VIDEO, rb"RIFF....AVI |....(?:ftyp|moov|mdat)|\x1a\x45\xdf\xa3|\x30\x26\xb2\x75|\0\0\x01[\xb3\xba]"),
    (FileFormat.OFFICE, rb"PK\x03\x04.{26}(?:\[Content_Types\]\.xml|_rels/|docProps/|word/|xl/|mimetype)"),
    (FileFormat.ZIP, rb"PK\x03\x04|PK\x05\x06"),
    (FileFormat.COMPRESSED, rb"\x1f\x8b\x08|BZh[1-9]1AY|\xfd7zXZ\0"),
    (FileFormat.SEVEN_ZIP, rb"7z\xbc\xaf\x27\x1c"),
    (FileFormat.UNSUPPORTED_ARCHIVE, rb"Rar!\x1a\x07|MSCF\0|\x28\xb5\x2f\xfd|PK\x07\x08|StuffIt"),
    (FileFormat.EMAIL, rb"(?i)(?:[\w-]+:|From )(?:[^\r\n]+\r?\n)+?(?:MIME-Version|Message-ID|Content-Type):"),
    (FileFormat.OLE, rb"\xd0\xcf\x11\xe0"),
    (FileFormat.SURFACE_SCAN, rb"solid[^\n]*\n\s*facet|ply\r?\nformat|.{0,100}<HPS|.{0,999}\nv(?: +[-+.\de]+){3}"),
    (FileFormat.PROGRAM, rb"MZ.{58}..\0\0|\x7fELF|\xca\xfe\xba\xbe|[\xce\xcf]\xfa\xed\xfe"),
    (FileFormat.PDF, rb".{0,1024}%PDF-\d"),
    (FileFormat.DOCUMENT, rb"\xff\xfe|\xfe\xff|[^\0-\x08\x0e-\x19]+\Z"),
)


def detect_format(data: bytes) -> FileFormat:
    """Return the format that the first HEAD_BYTES bytes of `data` indicate."""
    head = data[:HEAD_BYTES]
    if head.startswith(GZIP_SIGNATURE) and re.match(_NIFTI_SIGNATURE, decompress_gzip_head(head), re.DOTALL):
        return FileFormat.VOLUME
    for file_format, signature in _SIGNATURES:
        if re.match(signature, head, re.DOTALL):
            return file_format
    return FileFormat.UNKNOWN


def decompress_gzip_head(head: bytes) -> bytes:
    """Return up to HEAD_BYTES bytes from the start of a gzip stream, or none if `head` is corrupt."""
    try:
        return zlib.decompressobj(wbits=16 + zlib.MAX_WBITS).decompress(head, HEAD_BYTES)
    except zlib.error:
        return b""
