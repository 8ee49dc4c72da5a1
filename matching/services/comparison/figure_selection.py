"""The images that examiners choose for a report: pairs of a PM and an AM image, and single images."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from matching.models import Opinion, Radiograph
from matching.services.comparison import pairing
from matching.services.comparison.evidence_set import CaseEvidence, EvidenceSet
from matching.services.comparison.image_annotations import Markings
from matching.services.comparison.pair_matching import PairSelection
from matching.services.core.errors import ConflictError
from matching.services.intake import crops

FigureKey = list[str]  # the UUID of one image, or those of a PM and an AM image; stored in Opinion.figures


@dataclass(frozen=True)
class FigureSelection:
    pairs: list[PairSelection]
    single_images: list[Radiograph]


def validate_keys(evidence: CaseEvidence, keys: Iterable[FigureKey]) -> None:
    """Raise ConflictError unless each of `keys` is one image of `evidence`, or a PM and an AM one in that order."""
    sides_by_uuid = {str(image.uuid): "pm" if image.exhibit.case_id else "am" for image in evidence.citable_images}
    for key in keys:
        if [sides_by_uuid.get(uuid) for uuid in key] not in (["pm"], ["am"], ["pm", "am"]):
            raise ConflictError("An image chosen for the report is no longer among the records. Reload the page.")


def select_figures(evidence: EvidenceSet, opinions: Sequence[Opinion], markings: Markings) -> FigureSelection:
    """Return every figure that any of `opinions` chose, once each. A PM image in `markings` gets no proposal."""
    figures: list[tuple[Radiograph, ...]] = []
    for opinion in opinions:
        if opinion.figures is None:
            figures += _propose_figures(evidence, markings)
        else:
            figures += [_resolve_key(evidence, key) for key in opinion.figures]
    pairs = [(figure[0], figure[1]) for figure in dict.fromkeys(figures) if len(figure) > 1]
    return FigureSelection(pairs, [image for image in evidence.citable_images if (image,) in figures])


def _propose_figures(evidence: EvidenceSet, markings: Markings) -> list[tuple[Radiograph, ...]]:
    figures: list[tuple[Radiograph, ...]] = [(image,) for image in evidence.images if image.is_photograph]
    marked_images = {pm for pm, _ in markings.list_pairs()}
    for pm in evidence.pm_radiographs:
        if pm in marked_images:
            continue
        if am := pairing.propose_am_radiograph(pm, evidence.am_radiographs):
            figures.append((pm, am))
    return figures


def _resolve_key(evidence: EvidenceSet, key: FigureKey) -> tuple[Radiograph, ...]:
    """Return the images of `key`, or () if one is gone. A film cropped again since is replaced by its new crop."""
    images_by_uuid = {str(image.uuid): image for image in evidence.citable_images}
    images = []
    for uuid in key:
        if uuid in images_by_uuid:
            images.append(images_by_uuid[uuid])
            continue
        retired = Radiograph.objects.get(uuid=uuid)
        same_exhibit = [image for image in evidence.images if image.exhibit_id == retired.exhibit_id]
        replacements = crops.find_overlapping(retired, same_exhibit)
        if not replacements:
            return ()
        images.append(replacements[0])
    return tuple(images)
