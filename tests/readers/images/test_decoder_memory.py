"""A faulty decoder must not be able to return the previous file's pixels."""

import numpy as np
import pytest

from matching.readers.images import isolation

# Simulates a library that fills its output buffer for one file and leaves it uninitialised for the next.
FAULTY_DECODER = """
import numpy as np
from matching.readers.images import decoder
from matching.readers.images.parsed_file import DecodedFile, FileKind

def decode_request(data, operation):
    page = np.empty((1, 200, 200), np.uint16)
    if data == b"first":
        page[:] = 0xABCD
    return DecodedFile(FileKind.IMAGE, (page,))

decoder.decode_request = decode_request
decoder.serve_requests()
"""


@pytest.fixture(autouse=True)
def faulty_decoder(monkeypatch):
    isolation.stop_idle_decoders()
    monkeypatch.setattr(isolation, "_COMMAND", [*isolation._COMMAND[:-1], FAULTY_DECODER])
    yield
    isolation.stop_idle_decoders()


def decode_uninitialised_page():
    assert np.all(isolation.decode_in_subprocess(b"first").pages[0] == 0xABCD)
    return isolation.decode_in_subprocess(b"second").pages[0]


@pytest.mark.skipif(not isolation.REUSE_PROCESSES, reason="needs glibc")
def test_uninitialised_pixels_are_zero_in_reused_process():
    assert not decode_uninitialised_page().any()


def test_process_is_not_reused_without_zeroing_malloc(monkeypatch):
    monkeypatch.setattr(isolation, "REUSE_PROCESSES", False)
    monkeypatch.setattr(isolation, "_ZEROING_MALLOC", {})
    assert np.mean(decode_uninitialised_page() == 0xABCD) < 0.001
