"""Tests of resource limits and decoder process isolation."""

import io
import json
import os
import signal
import struct
import subprocess
import sys
import threading
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest

from matching.readers.images import isolation, limits
from matching.readers.images.parsed_file import FileKind
from matching.readers.images.traversal import read_bytes
from tests import sample_files

# The decoder process inherits the 1 GiB limit, which decoding a file of the declared size would exceed.
MEMORY_LIMITED_READ_SCRIPT = """
import json, resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
from matching.readers.images.traversal import read_path
print(json.dumps({file.name: [file.kind, file.note] for file in read_path(Path(sys.argv[1]))}))
"""


def encode_png_with_false_size(width, height):
    data = sample_files.encode_image(sample_files.create_film())
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def encode_zip_with_false_sizes(count, size):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number in range(count):
            archive.writestr(f"{number}.txt", b"note")
            archive.filelist[-1].file_size = size
    return buffer.getvalue()


def encode_nested_zip(depth):
    if depth > 1:
        return sample_files.encode_zip({"in.zip": encode_nested_zip(depth - 1)})
    return sample_files.encode_zip({"film.png": sample_files.encode_image(sample_files.create_film())})


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_files_over_limit_are_rejected_within_memory_limit(tmp_path):
    blank_pixels = np.zeros((64, 64), np.uint8)
    oversized_files = {
        "pixels.png": (encode_png_with_false_size(50_000, 50_000), "pixels in one image"),
        "pixels.dcm": (sample_files.encode_dicom(blank_pixels, Rows=60_000, Columns=60_000), "pixels in one image"),
        "frames.dcm": (sample_files.encode_dicom(blank_pixels, NumberOfFrames=limits.MAX_FRAMES + 1), "frames"),
        "total.dcm": (
            sample_files.encode_dicom(blank_pixels, Rows=2000, Columns=2000, NumberOfFrames=1000),
            "4,000,000,000 pixels",
        ),
        "pages.tif": (sample_files.encode_tiff(np.zeros((limits.MAX_FRAMES + 1, 2, 2), np.uint8)), "pages"),
        "pages.pdf": (sample_files.encode_pdf(*[[]] * (limits.MAX_PAGES + 1)), "pages"),
        "unpacked.zip": (encode_zip_with_false_sizes(40, 1 << 30), "when unpacked"),
        "member.zip": (encode_zip_with_false_sizes(1, 2 << 30), "bytes"),
        "nested.zip": (encode_nested_zip(limits.MAX_ARCHIVE_DEPTH + 1), "levels of archives"),
        "bytes.png": (sample_files.encode_image(sample_files.create_film()), "bytes"),
    }
    valid_files = {
        "deep.zip": encode_nested_zip(limits.MAX_ARCHIVE_DEPTH),
        "good.png": sample_files.encode_image(sample_files.create_film()),
    }
    sample_files.write_files(tmp_path, {name: data for name, (data, _) in oversized_files.items()} | valid_files)
    os.truncate(tmp_path / "bytes.png", limits.MAX_FILE_BYTES + 1)
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": str(Path(__file__).parents[3])}
    output = subprocess.check_output([sys.executable, "-c", MEMORY_LIMITED_READ_SCRIPT, tmp_path], env=environment)
    results = {name.partition("/")[0]: result for name, result in json.loads(output).items()}
    for name, (_, unit) in oversized_files.items():
        assert results[name][0] == FileKind.TOO_LARGE, results[name]
        assert f"{unit}; the limit is" in results[name][1]
    assert [results[name][0] for name in valid_files] == [FileKind.IMAGE] * 2


def test_file_count_limit_includes_nested_archives(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARCHIVE_FILES", 6)
    inner_zip = sample_files.encode_zip({f"{number}.txt": b"note" for number in range(3)})
    kinds = [
        parsed_file.kind
        for parsed_file in read_bytes("d.zip", sample_files.encode_zip({"a.zip": inner_zip, "b.zip": inner_zip}))
    ]
    assert kinds == [FileKind.DOCUMENT] * 3 + [FileKind.TOO_LARGE]


def test_central_directory_over_limit_is_rejected(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARCHIVE_FILES", 6)
    [parsed_file] = read_bytes("d.zip", sample_files.encode_zip({"n" * 2000: b"note"}))
    assert parsed_file.kind is FileKind.TOO_LARGE
    assert "2,046 bytes of file names; the limit is 1,800" in parsed_file.note


def test_central_directory_limit_does_not_apply_to_members(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARCHIVE_FILES", 6)
    data = b"note " * 2000
    [parsed_file] = read_bytes("d.zip", sample_files.encode_zip({"notes.txt": data}, zipfile.ZIP_STORED))
    assert parsed_file.data == data


@pytest.mark.parametrize(("crashes", "cause"), [(True, "crashed the decoder"), (False, "stopped after")])
def test_decoder_hang_or_crash_fails_only_one_file(monkeypatch, crashes, cause):
    data = sample_files.encode_image(sample_files.create_film())
    isolation.decode_in_subprocess(data)
    process = isolation._idle_decoders[-1]
    process.send_signal(signal.SIGSTOP)
    with monkeypatch.context() as patch:
        if crashes:
            threading.Timer(0.2, process.kill).start()
        else:
            patch.setattr(limits, "DECODE_TIMEOUT_SECONDS", 0.2)
        [failed_file] = read_bytes("first.png", data)
    [next_file] = read_bytes("second.png", data)
    assert failed_file.kind is FileKind.DAMAGED
    assert cause in failed_file.note
    assert next_file.kind is FileKind.IMAGE


def test_decoder_process_is_reused_after_damaged_file():
    isolation.stop_idle_decoders()
    list(read_bytes("a", sample_files.encode_image(sample_files.create_film())))
    [process] = isolation._idle_decoders
    list(
        read_bytes(
            "b",
            sample_files.encode_zip(
                {"bad": b"\x89PNG broken", "good": sample_files.encode_image(sample_files.create_film())}
            ),
        )
    )
    assert isolation._idle_decoders == [process]
