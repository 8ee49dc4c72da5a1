"""Tests of archives other than plain zip, e-mails and office documents."""

import gzip
import io
import tarfile
import zipfile
import zlib
from email.message import EmailMessage
from functools import partial

import inflate64
import numpy as np
import py7zr
import pycdlib
import pytest

from matching.readers.images import limits
from matching.readers.images.parsed_file import FileKind
from matching.readers.images.traversal import read_bytes
from tests import sample_files
from tests.outlook_messages import encode_outlook_message

ORIGIN = "E-mail from Quay Dental <quay@example.org>, sent 2024-05-20"


def encode_tar(files, compression=""):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def encode_7z(files, password=None):
    buffer = io.BytesIO()
    with py7zr.SevenZipFile(buffer, "w", password=password) as archive:
        for name, data in files.items():
            archive.writestr(data, name)
    return buffer.getvalue()


def encode_disc_image(files, joliet=None):
    disc = pycdlib.PyCdlib()
    disc.new(joliet=joliet)
    for name, data in files.items():
        disc.add_fp(io.BytesIO(data), len(data), f"/{name.upper()};1", joliet_path=joliet and f"/{name}")
    buffer = io.BytesIO()
    disc.write_fp(buffer)
    return buffer.getvalue()


def encode_deflate64_zip(files):
    """Store compressed members, then rewrite the method, CRC and size in the central directory."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            deflater = inflate64.Deflater()
            archive.writestr(name, deflater.deflate(data) + deflater.flush())
            member = archive.filelist[-1]
            member.compress_type = 9
            member.CRC = zlib.crc32(data)
            member.file_size = len(data)
    return buffer.getvalue()


def encode_email(files):
    message = EmailMessage()
    message["From"] = "Quay Dental <quay@example.org>"
    message["Date"] = "Mon, 20 May 2024 09:30:00 +0200"
    message.set_content("36 was filled in 2019.")
    for name, data in files.items():
        message.add_attachment(data, "image", "png", filename=name.strip())
    return message.as_bytes()


def encode_word_document(files):
    pictures = {f"word/media/{name}": data for name, data in files.items()}
    return sample_files.encode_zip({"[Content_Types].xml": b"<Types/>", "word/document.xml": b"<document/>"} | pictures)


ENCODERS = {
    "tar": encode_tar,
    **{f"tar.{suffix}": partial(encode_tar, compression=suffix) for suffix in ("gz", "bz2", "xz")},
    "7z": encode_7z,
    "iso": encode_disc_image,
    "joliet.iso": partial(encode_disc_image, joliet=3),
    "deflate64.zip": encode_deflate64_zip,
    "eml": encode_email,
    "msg": encode_outlook_message,
    "docx": encode_word_document,
}


@pytest.fixture
def film_files():
    return {f"{index}.png": sample_files.encode_image(sample_files.create_film(index)) for index in range(2)}


@pytest.mark.parametrize("suffix", ENCODERS)
def test_every_container_yields_its_films(suffix, film_files):
    image_files = [file for file in read_bytes("disc", ENCODERS[suffix](film_files)) if file.films]
    assert [file.name.rpartition("/")[2].lower() for file in image_files] == list(film_files)
    assert [file.data for file in image_files] == list(film_files.values())


@pytest.mark.parametrize("suffix", sorted(set(ENCODERS) - {"eml"}))
def test_truncated_container_is_reported_without_library_message(suffix, film_files):
    data = ENCODERS[suffix](film_files)
    *_, parsed_file = read_bytes("disc", data[: len(data) * 2 // 3])  # a disc image still yields its first film
    assert parsed_file.kind is FileKind.DAMAGED
    assert "damaged or cut short" in parsed_file.note


@pytest.mark.parametrize("suffix", ["tar.gz", "7z", "iso"])
def test_unpacked_size_is_limited(suffix, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARCHIVE_BYTES", 100_000)
    [parsed_file] = read_bytes("disc", ENCODERS[suffix]({"a.txt": bytes(200_000)}))
    assert parsed_file.kind is FileKind.TOO_LARGE


@pytest.mark.parametrize("suffix", ["eml", "msg"])
def test_email_gives_sender_date_and_text(suffix, film_files):
    parsed_files = list(read_bytes("mail", ENCODERS[suffix](film_files)))
    assert {file.origin.replace('"', "") for file in parsed_files} == {ORIGIN}
    [text_file] = [file for file in parsed_files if file.kind is FileKind.DOCUMENT]
    assert b"36 was filled in 2019." in text_file.data


def test_attachments_with_same_name_are_both_read(film_files):
    data = encode_email({"image.png": film_files["0.png"], "image.png ": film_files["1.png"]})
    assert len({file.name for file in read_bytes("mail", data) if file.films}) == 2


def test_gzipped_film_is_read(film_files):
    [parsed_file] = read_bytes("film.png.gz", gzip.compress(film_files["0.png"]))
    assert np.array_equal(parsed_file.films[0].pixels[0], sample_files.create_film())


def test_encrypted_7z_asks_for_unpacked_files(film_files):
    [parsed_file] = read_bytes("disc", encode_7z(film_files, password="secret"))
    assert "password" in parsed_file.note
