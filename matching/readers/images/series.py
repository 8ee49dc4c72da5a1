"""Merging of single frames into cine runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from io import BytesIO
from posixpath import basename, join
from zipfile import ZipFile

import numpy as np

from matching.engine.extraction import view_classifier
from matching.engine.types.enums import Modality, View
from matching.engine.types.geometry import Array
from matching.readers.images import limits
from matching.readers.images.containers import create_deterministic_zip
from matching.readers.images.file_reader import create_failed_file, read_file
from matching.readers.images.parsed_file import FileTooLargeError, Film, ParsedFile, UnreadableFileError


def is_series_member(sample: ParsedFile, modality: Modality | None) -> bool:
    """Return whether `sample` is a single angiogram frame.

    If `modality` is None, the view classifier decides whether the image is an angiogram.
    """
    if len(sample.films) != 1:
        return False
    film = sample.films[0]
    if len(film.pixels) > 1 or film.corners:
        return False
    if modality:
        return modality is Modality.ANGIOGRAPHY
    return view_classifier.estimate_view(film.middle_frame).view is View.ANGIOGRAM


def merge_series(directory: str, sample: ParsedFile, parsed_files: Iterable[ParsedFile]) -> Iterator[ParsedFile]:
    """Yield each of `parsed_files` that is not a frame like `sample`, then each series of frames as one zip.

    Frames without a DICOM series form one series, except at the top level, where `directory` is "".
    """
    frame_key = _get_frame_key(sample)
    members_by_series: defaultdict[str, list[ParsedFile]] = defaultdict(list)
    total_bytes = 0
    limit_error = None
    for parsed_file in parsed_files:
        series_uid = parsed_file.metadata.series_uid
        if _get_frame_key(parsed_file) != frame_key or not (directory or series_uid):
            yield parsed_file
        elif not limit_error:
            members_by_series[series_uid].append(parsed_file)
            total_bytes += len(parsed_file.data)
            try:
                limits.check_limit(total_bytes, limits.MAX_FILE_BYTES, "or more bytes")
                limits.check_pixel_count(*sample.films[0].size, frames=sum(map(len, members_by_series.values())))
            except FileTooLargeError as error:
                members_by_series.clear()
                limit_error = error
    if limit_error:
        yield create_failed_file(join(directory, "frames.zip"), limit_error)
    for series_number, members in enumerate(members_by_series.values(), 1):
        suffix = f"-{series_number}" if len(members_by_series) > 1 else ""
        yield members[0] if len(members) == 1 else _merge_frames(join(directory, f"frames{suffix}.zip"), members)


def read_merged_frames(data: bytes) -> Array:
    """Return the frames of a zip that `merge_series` wrote, in the order in which it stored them."""
    with ZipFile(BytesIO(data)) as archive:
        members = [read_file(member.filename, archive.read(member)) for member in archive.infolist()]
    for member in members:
        if not member.films:
            raise UnreadableFileError(f"The frame {member.name} cannot be decoded. {member.note}")
    return np.concatenate([member.films[0].pixels for member in members])


def _merge_frames(name: str, members: list[ParsedFile]) -> ParsedFile:
    """Return one run, ordered by instance number. `members` without one keep their order."""
    ordered = sorted(members, key=lambda member: member.metadata.instance_number)
    data = create_deterministic_zip([(basename(member.name), member.data) for member in ordered])
    film = Film(np.concatenate([member.films[0].pixels for member in ordered]))
    return replace(ordered[len(ordered) // 2], name=name, data=data, films=(film,))


def _get_frame_key(parsed_file: ParsedFile) -> object:
    """Return the kind, pixel formats, patient and date, which all frames of a run share."""
    pixel_formats = [(film.pixels.shape, film.pixels.dtype) for film in parsed_file.films]
    return parsed_file.kind, pixel_formats, parsed_file.metadata.patient, parsed_file.metadata.taken_on
