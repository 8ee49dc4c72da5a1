"""The decoder process: the only code that passes untrusted files to the image, video, DICOM and PDF libraries."""

import faulthandler
import os
import sys
import warnings
from importlib import import_module

from PIL import Image

from matching.readers.images import limits, protocol
from matching.readers.images.formats import detect_format
from matching.readers.images.parsed_file import DecodedFile, FileTooLargeError, UnreadableFileError


def decode_request(data: bytes, operation: protocol.Operation, *arguments: int) -> DecodedFile | UnreadableFileError:
    """Decode `data` with `operation` of the module named after its format. Errors are returned, not raised."""
    # Imported on demand, because most processes decode only one format.
    format_module = import_module(f"matching.readers.images.{detect_format(data)}")
    try:
        decoded_file: DecodedFile = getattr(format_module, operation)(data, *arguments)
    except UnreadableFileError as error:
        return error
    except MemoryError:
        return FileTooLargeError(f"Decoding it takes more than {limits.MAX_DECODER_MEMORY_BYTES >> 30} GB of memory.")
    except Exception:  # the libraries raise almost every exception type on corrupt input
        return UnreadableFileError("It is damaged or cut short.")
    if not all(page.size for page in decoded_file.pages):
        return UnreadableFileError("The image has no pixels.")
    return decoded_file


def serve_requests() -> None:
    """Decode each request on standard input and write the result to standard output, until end of file."""
    response_stream = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # some libraries print to standard output, which would corrupt the responses
    warnings.simplefilter("ignore")
    Image.MAX_IMAGE_PIXELS = None  # `limits` enforces this instead
    _set_resource_limits()
    while True:
        try:
            operation_name, *arguments = protocol.receive_message(sys.stdin.buffer).decode().split()
            data = protocol.receive_message(sys.stdin.buffer)
        except EOFError:
            return
        # The parent process enforces the timeout. This backstop ends a hang if the parent has exited.
        faulthandler.dump_traceback_later(2 * limits.DECODE_TIMEOUT_SECONDS, exit=True)
        protocol.send_result(
            response_stream, decode_request(data, protocol.Operation(operation_name), *map(int, arguments))
        )
        faulthandler.cancel_dump_traceback_later()
        del data


def _set_resource_limits() -> None:
    """On Linux, limit the address space to MAX_DECODER_MEMORY_BYTES and disable core dumps."""
    if sys.platform == "linux":
        import resource  # not available on Windows

        soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_AS)
        if not 0 <= soft_limit <= limits.MAX_DECODER_MEMORY_BYTES:
            resource.setrlimit(resource.RLIMIT_AS, (limits.MAX_DECODER_MEMORY_BYTES, hard_limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would contain patient data
