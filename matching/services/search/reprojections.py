"""Connects derived radiographs to their scans in a search, and stores the views that the search re-projects."""

from collections.abc import Iterable
from functools import partial
from typing import cast

from matching.engine.types.enums import View
from matching.engine.types.projection import Beam, Reprojection, ScanSource
from matching.engine.types.volume import JawModel, Scan
from matching.models import Analysis, CtScan, Radiograph
from matching.models.exhibits import RadiographQuerySet
from matching.services.analysis import analyzer, scan_processing
from matching.services.storage import blob_store, staging, voxel_data

ScanSources = dict[int, ScanSource]  # by analysis id; each `scan_id` is a CtScan


def load_scan_sources(radiographs: RadiographQuerySet) -> ScanSources:
    """Return the source of each analysed radiograph among `radiographs` that is derived from a scan."""
    derived = radiographs.filter(projection__isnull=False, analysis__isnull=False).order_by()
    rows = list(derived.values_list("analysis", "exhibit__scan", "projection__beam"))
    scans = CtScan.objects.in_bulk({scan_id for _, scan_id, _ in rows})
    return {
        analysis_id: ScanSource(scans[scan_id], Beam.from_json(beam), partial(_read_scan, scans[scan_id]))
        for analysis_id, scan_id, beam in rows
        if scan_id in scans  # unless erased between the two queries
    }


def index_probe_sources(dental_analysis_ids: Iterable[int], sources: ScanSources) -> dict[int, ScanSource]:
    """Return `sources` keyed by the index of each analysis among the probes, as the engine expects."""
    return {index: sources[key] for index, key in enumerate(dental_analysis_ids) if key in sources}


def repair_scans(sources: ScanSources) -> None:
    """Rebuild the voxel file of each scan in `sources` if it is missing or corrupt."""
    for scan in {_get_scan(source) for source in sources.values()}:
        if not blob_store.VOXELS.is_intact(scan.voxels):
            voxel_data.repair_voxels(scan)


def store_reprojection(reprojection: Reprojection, source: ScanSource) -> Analysis:
    """Return the analysis of an auxiliary radiograph that holds `reprojection`. Requires a transaction.

    Repeated searches find the same view, so an identical radiograph is reused.
    """
    scan = _get_scan(source)
    beam = reprojection.beam
    with staging.stage_writes(scan.owner.uuid):
        fields = scan_processing.store_view(scan, reprojection.image, beam, key="", label=_format_beam(beam))
        analysis = analyzer.store_template(Radiograph(exhibit=scan.exhibit, **fields), reprojection.template)
        identical = Analysis.objects.filter(
            current_of__in=scan.exhibit.radiographs.exclude_retired().filter(
                pixels=fields["pixels"], is_auxiliary=True
            ),
            features=analysis.features,
        ).first()
        if identical:
            return identical
        radiograph = analysis.radiograph
        radiograph.is_auxiliary = True
        radiograph.save()
        analysis.save()
        radiograph.analysis = analysis
        radiograph.save(update_fields=["analysis"])
    return analysis


def _get_scan(source: ScanSource) -> CtScan:
    return cast(CtScan, source.scan_id)


def _read_scan(scan: CtScan) -> Scan:
    assert scan.jaw_model, f"Expected scan {scan.uuid} to have jaws"
    return Scan(voxel_data.read_volume(scan), JawModel.from_json(scan.jaw_model))


def _format_beam(beam: Beam) -> str:
    """Return a name such as "Film 38 mm left of the midline, beam +6° horizontal, -12° vertical"."""
    if beam.view is View.PANORAMIC:
        return "Panoramic"
    side = "left" if beam.position_mm > 0 else "right"
    angles = f"{beam.horizontal_degrees[0]:+.0f}° horizontal, {beam.vertical_degrees[0]:+.0f}° vertical"
    return f"Film {abs(beam.position_mm):.0f} mm {side} of the midline, beam {angles}"
