"""Stores the head of a CT as an array, so that its original is parsed only once."""

import hashlib
import io
import math
from dataclasses import replace
from typing import Any

import numpy as np

from matching.engine.types.geometry import Array
from matching.engine.types.projection import Beam
from matching.engine.types.volume import JawModel, Scan, Volume, to_axes, to_vector
from matching.models import CtScan, Exhibit, Radiograph
from matching.readers.images.containers import FileEntry
from matching.readers.images.parsed_file import ParsedFile, UnreadableFileError
from matching.services.storage import blob_store, staging

MAX_DISPLAY_VOXEL_COUNT = 80_000_000  # a limit on browser memory


def create_original_entry(exhibit: Exhibit) -> FileEntry:
    """Return an entry that streams the original of `exhibit`. Raise CorruptBlobError unless that is intact."""
    if not blob_store.ORIGINALS.is_intact(exhibit.sha256):
        path = blob_store.ORIGINALS.get_path(exhibit.sha256)
        raise blob_store.CorruptBlobError(f"The stored file {path} is missing or altered.")
    return FileEntry(exhibit.name, exhibit.size, lambda: blob_store.ORIGINALS.open(exhibit.sha256))


def extract_head(exhibit: Exhibit) -> dict[str, Any]:
    """Store the head in the first CT study of `exhibit`, and return the field values of its CtScan."""
    from matching.readers.images.traversal import read_entries  # the image decoders are slow to import

    for parsed_file in read_entries([create_original_entry(exhibit)]):
        if parsed_file.scan_files:
            try:
                return {"study_key": _compute_study_key(parsed_file, exhibit), **_store_head(parsed_file)}
            except UnreadableFileError as error:
                return {"problem": str(error)}
    return {"problem": "It holds no CT slices that can be read."}


def store_volume(volume: Volume) -> dict[str, Any]:
    """Store `volume`, and return the corresponding CtScan field values."""
    buffer = io.BytesIO()
    np.save(buffer, volume.voxels, allow_pickle=False)  # uncompressed, because a search waits for it to load
    return {
        "voxels": blob_store.VOXELS.put(buffer),
        "geometry": {"spacing_mm": volume.spacing_mm, "origin_mm": volume.origin_mm, "directions": volume.directions},
        "slice_spacing_mm": volume.spacing_mm[2],
    }


def read_volume(scan: CtScan) -> Volume:
    """Return the stored volume, or raise CorruptBlobError. It uses no database, so it can run in any thread."""
    content = blob_store.VOXELS.read(scan.voxels)
    return Volume(
        voxels=np.load(io.BytesIO(content), allow_pickle=False),
        spacing_mm=to_vector(scan.geometry["spacing_mm"]),
        origin_mm=to_vector(scan.geometry["origin_mm"]),
        directions=to_axes(scan.geometry["directions"]),
    )


def load_volume(scan: CtScan) -> Volume:
    """Return the stored volume. A corrupt file is first repaired from the original."""
    try:
        return read_volume(scan)
    except blob_store.CorruptBlobError:
        repair_voxels(scan)
        return read_volume(scan)


def load_display_volume(scan: CtScan) -> Volume:
    """Return the stored volume, subsampled along its finest axes to at most MAX_DISPLAY_VOXEL_COUNT voxels."""
    volume = load_volume(scan)
    strides = np.ones(3, int)
    while volume.voxels.size / math.prod(strides.tolist()) > MAX_DISPLAY_VOXEL_COUNT:
        strides[np.argmin(strides * volume.spacing_mm)] += 1
    voxels = volume.voxels[:: strides[2], :: strides[1], :: strides[0]]
    return replace(volume, voxels=voxels, spacing_mm=to_vector(strides * volume.spacing_mm))


def repair_voxels(scan: CtScan) -> None:
    """Replace the voxel file of `scan` from the original. The jaw model is in patient coordinates, so it is kept."""
    with staging.stage_writes(scan.owner.uuid):
        fields = extract_head(scan.exhibit)
        if "voxels" not in fields:
            path = blob_store.VOXELS.get_path(scan.voxels)
            raise blob_store.CorruptBlobError(f"The stored file {path} is missing or altered.")
        scan.voxels = fields["voxels"]
        scan.geometry = fields["geometry"]
        CtScan.objects.filter(pk=scan.pk).update(voxels=scan.voxels, geometry=scan.geometry)


def project_again(radiograph: Radiograph) -> Array:
    """Return the (1, height, width) pixels of a derived `radiograph`, from the beam and arch that it records."""
    from matching.engine.extraction.volumes.projector import project_scan  # the engine takes seconds to import

    assert radiograph.projection, f"Expected radiograph {radiograph.uuid} to be derived from a scan"
    scan = Scan(load_volume(radiograph.exhibit.scan), JawModel.from_json(radiograph.projection["jaw_model"]))
    return project_scan(scan, Beam.from_json(radiograph.projection["beam"]))[None]


def _store_head(parsed_file: ParsedFile) -> dict[str, Any]:
    """Store the jaws of the study `parsed_file` or, if none are found, its likeliest volume for viewing."""
    # The engine takes seconds to import.
    from matching.engine.extraction.volumes.jaw_detection import NoJawsError
    from matching.readers.volumes.cropping import crop_to_jaws
    from matching.readers.volumes.scans import read_scan
    from matching.readers.volumes.selection import iter_volumes

    try:
        scan, scan_volume = read_scan(parsed_file.scan_files)
    except NoJawsError as error:
        scan_volume = next(iter_volumes(parsed_file.scan_files))
        volume = scan_volume.volume
        fields: dict[str, Any] = {"problem": str(error)}
    else:
        volume = crop_to_jaws(scan).volume
        fields = {"problem": "", "jaw_model": scan.jaw_model.to_json()}
    return {
        **fields,
        **store_volume(volume),
        "has_patient_orientation": scan_volume.has_patient_orientation,
        "description": scan_volume.description,
        "notes": "\n".join(scan_volume.notes),
    }


def _compute_study_key(parsed_file: ParsedFile, exhibit: Exhibit) -> str:
    header = parsed_file.metadata.slice_header
    if not header or not header.study_uid:
        return exhibit.sha256
    return hashlib.sha256(f"{header.study_uid} {parsed_file.metadata.taken_on}".encode()).hexdigest()
