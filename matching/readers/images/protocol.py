"""Length-prefixed messages to and from the decoder process.

Results are JSON and raw arrays, never pickles, so that a compromised decoder cannot execute code in its parent.
"""

import json
from dataclasses import asdict
from datetime import date
from enum import StrEnum
from typing import IO, Any

import numpy as np

from matching.engine.types.orientation import Orientation
from matching.readers.images.parsed_file import (
    DecodedFile,
    FileKind,
    FileMetadata,
    FileTooLargeError,
    Patient,
    UnreadableFileError,
)
from matching.readers.images.slice_header import SliceHeader

_LENGTH_PREFIX_BYTES = 8  # big-endian


class Operation(StrEnum):
    """The first message of a request: the name of the function, in the module of the file's format, to call.

    The function's integer arguments, if it has any, follow the name after spaces.
    """

    FILE = "decode_file"
    PAGE = "decode_page"  # only for PDF
    # These exist only for DICOM.
    PICTURE = "decode_picture"
    SLICE_HEADER = "decode_slice_header"
    SLICE_PIXELS = "decode_slice_pixels"


def send_messages(stream: IO[bytes], *messages: bytes | memoryview) -> None:
    for message in messages:
        stream.write(len(message).to_bytes(_LENGTH_PREFIX_BYTES))
        stream.write(message)
    stream.flush()


def receive_message(stream: IO[bytes]) -> bytes:
    """Return the next message, or raise EOFError if `stream` ends before it is complete."""
    prefix = stream.read(_LENGTH_PREFIX_BYTES)
    if len(prefix) < _LENGTH_PREFIX_BYTES:
        raise EOFError(f"Expected a length prefix of {_LENGTH_PREFIX_BYTES} bytes, got {len(prefix)}")
    length = int.from_bytes(prefix)
    message = stream.read(length)
    if len(message) < length:
        raise EOFError(f"Expected a message of {length} bytes, got {len(message)}")
    return message


def send_result(stream: IO[bytes], result: DecodedFile | UnreadableFileError) -> None:
    """Send one JSON message that describes `result`, then one with the raw pixels of each of its arrays."""
    if isinstance(result, UnreadableFileError):
        error_fields = {"error": str(result), "too_large": isinstance(result, FileTooLargeError)}
        send_messages(stream, json.dumps(error_fields).encode())
        return
    colour_arrays = [] if result.colour_planes is None else [result.colour_planes]
    arrays = [np.ascontiguousarray(array) for array in [*result.pages, *colour_arrays]]
    fields = {
        "kind": result.kind,
        "header": asdict(result.metadata),
        "arrays": [(array.dtype.str, array.shape) for array in arrays],
        "has_colour": bool(colour_arrays),
    }
    buffers = [array.data.cast("B") for array in arrays]
    send_messages(stream, json.dumps(fields, default=date.isoformat).encode(), *buffers)


def receive_result(stream: IO[bytes]) -> DecodedFile | UnreadableFileError:
    """Return the result that `send_result` wrote to `stream`."""
    fields = json.loads(receive_message(stream))
    if "error" in fields:
        error_class = FileTooLargeError if fields["too_large"] else UnreadableFileError
        return error_class(fields["error"])
    arrays = [np.frombuffer(receive_message(stream), dtype).reshape(shape) for dtype, shape in fields["arrays"]]
    colour_planes = arrays.pop() if fields["has_colour"] else None
    return DecodedFile(FileKind(fields["kind"]), tuple(arrays), _deserialize_metadata(fields["header"]), colour_planes)


def _deserialize_metadata(fields: dict[str, Any]) -> FileMetadata:
    fields["patient"] = fields["patient"] and _deserialize_patient(fields["patient"])
    fields["patient_aliases"] = tuple(map(_deserialize_patient, fields["patient_aliases"]))
    if orientation_fields := fields["standard_orientation"]:
        fields["standard_orientation"] = Orientation(**orientation_fields)
    if slice_fields := fields["slice_header"]:
        fields["slice_header"] = SliceHeader(**slice_fields)
    fields["taken_on"] = _parse_optional_date(fields["taken_on"])
    return FileMetadata(**fields)


def _deserialize_patient(fields: dict[str, Any]) -> Patient:
    fields["birth_date"] = _parse_optional_date(fields["birth_date"])
    return Patient(**fields)


def _parse_optional_date(text: str | None) -> date | None:
    return date.fromisoformat(text) if text else None
