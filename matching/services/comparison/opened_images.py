"""Which of a comparison's images each signer opened, from the custody log."""

from collections.abc import Sequence

from django.contrib.auth.models import User

from matching.models import Event, EventAction, Opinion, Radiograph
from matching.reports.contents import OpenedImage
from matching.services.comparison.evidence_set import EvidenceSet, format_image_name, get_side_label


def list_opened_uuids(user: User, evidence: EvidenceSet) -> list[str]:
    """Return the UUIDs of the images of `evidence` that `user` has loaded at full resolution.

    Only such a view is logged with a digest: a thumbnail or a picture on a page is not.
    """
    image_uuids = [image.uuid for image in evidence.images]
    views = Event.objects.filter(target__in=image_uuids, actor=user, action=EventAction.VIEWED).exclude(digest="")
    return sorted(set(map(str, views.values_list("target", flat=True))))


def list_report_entries(evidence: EvidenceSet, opinions: Sequence[Opinion]) -> list[OpenedImage]:
    return [
        {
            "side": get_side_label(image.exhibit),
            "name": format_image_name(image),
            "by_signer": [_describe_access(image, opinion) for opinion in opinions],
        }
        for image in evidence.images
    ]


def _describe_access(image: Radiograph, opinion: Opinion) -> str:
    if opinion.opened_images is None:
        return "Not recorded"
    if str(image.uuid) in opinion.opened_images:
        return "In the light box"
    if any(str(image.uuid) in key for key in opinion.figures or []):
        return "On the comparison page only"
    return "Not opened"
