"""Decoding of a video file to the greyscale frames of one cine run."""

from io import BytesIO

import cv2
import numpy as np

from matching.readers.images import limits
from matching.readers.images.parsed_file import DecodedFile, FileKind, FileMetadata, UnreadableFileError

_MIN_DECODED_FRACTION = 0.9  # of the declared frame count, which some containers only estimate from the duration


def decode_file(data: bytes) -> DecodedFile:
    stream = BytesIO(data)  # OpenCV crashes if the capture holds the last reference to its stream
    capture = cv2.VideoCapture(stream, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    try:
        declared_frame_count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        width = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH))
        height = int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        limits.check_pixel_count(width, height, frames=declared_frame_count)
        frame_rate = capture.get(cv2.CAP_PROP_FPS)
        frames = []
        while capture.grab():
            _, frame = capture.retrieve()
            frames.append(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))
            limits.check_pixel_count(width, height, frames=len(frames))
    finally:
        capture.release()
    if not frames:
        raise UnreadableFileError("The video is damaged, or its codec is not supported. Ask for the run as DICOM.")
    if len(frames) < _MIN_DECODED_FRACTION * declared_frame_count:
        raise UnreadableFileError(f"The video is cut short after {len(frames)} of its {declared_frame_count} frames.")
    return DecodedFile(FileKind.IMAGE, (np.stack(frames),), FileMetadata(frame_rate=frame_rate or None))
