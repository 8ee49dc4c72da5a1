"""CT uploads whose jaw detection and projection are replaced by cheap stand-ins. The engine has tests of its own."""

import numpy as np

from matching.engine.extraction.volumes.jaw_detection import NoJawsError
from matching.engine.extraction.volumes.standard_views import PANORAMIC_BEAM
from matching.engine.types.projection import Projection
from matching.lab.fixtures.scans import JAW_MODEL, create_noise_volume
from matching.models import CtScan, Job, JobKind, Queue
from matching.readers.images.containers import create_bytes_entry
from matching.services.core import jobs
from matching.services.intake import uploads
from tests import ct_files


def stub_engine(monkeypatch):
    """Find JAW_MODEL in any volume that is not uniform, and project one view that depends on voxels and arch."""

    def find_jaws(volume):
        if not np.ptp(volume.voxels):
            raise NoJawsError("No jaws were found.")
        return JAW_MODEL

    def project_scan(scan, beam):
        arch_seed = int(np.abs(scan.jaw_model.arches[0].control_points).sum() * 100)
        return np.random.default_rng([int(scan.volume.voxels.sum()), arch_seed]).random((120, 160), np.float32)

    def project_standard_views(scan):
        return [Projection("panoramic", "Panoramic", PANORAMIC_BEAM, project_scan(scan, PANORAMIC_BEAM))]

    package = "matching.engine.extraction.volumes"
    monkeypatch.setattr("matching.readers.volumes.scans.find_jaws", find_jaws)
    monkeypatch.setattr(f"{package}.projector.project_scan", project_scan)
    monkeypatch.setattr(f"{package}.standard_views.project_standard_views", project_standard_views)


def upload_files(owner, files, by):
    entries = [create_bytes_entry(name, data) for name, data in files.items()]
    return uploads.add_files(owner, entries, uploads.UploadOptions(by))


def run_scan_jobs():
    """Run the queued jobs of CT scans, and no others."""
    other_jobs = Job.objects.exclude(kind__in=[JobKind.PROCESS_SCAN, JobKind.REGISTER_SCANS])
    while True:
        other_jobs.filter(state=Job.State.QUEUED).update(state=Job.State.DONE)
        if not jobs.run_next_job(*Queue):
            break
    assert not Job.objects.exclude(error="").values_list("error")


def add_scan(owner, by, volume=None, directory="ct", **tags):
    """Upload and process a series, and return its CtScan."""
    (result,) = upload_files(owner, ct_files.encode_series(volume or create_noise_volume(), directory, **tags), by)
    run_scan_jobs()
    return CtScan.objects.get(exhibit=result.exhibit)
