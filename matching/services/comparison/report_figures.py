"""The figures of a report: every pair that a signer marked or chose, and single images."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from string import ascii_uppercase

import numpy as np
import PIL.Image
from django.contrib.auth.models import User
from PIL.Image import Image as PilImage

from matching.common.user_names import format_user_name
from matching.models import Comparison, ConcordancePoint, HandAlignment, Radiograph
from matching.reports import contents, figure_images
from matching.services.comparison import alignments, image_annotations
from matching.services.comparison.evidence_set import EvidenceSet, format_caption, format_image_name, get_side_label
from matching.services.comparison.image_annotations import Markings
from matching.services.comparison.pair_matching import PairSelection
from matching.services.storage import pixel_data, renditions


@dataclass(frozen=True)
class Figure:
    """One PM frame and one AM frame, with their entry in the snapshot."""

    pair: image_annotations.RadiographPair
    frames: tuple[int, int]  # PM and AM frame index
    report_entry: contents.ImagePairEntry
    is_copy: bool

    def render_images(self) -> figure_images.FigureImages:
        pm_frame, am_frame = self.frames
        pm_input = _load_figure_input(self.pair.pm, pm_frame)
        am_input = _load_figure_input(self.pair.am, am_frame)
        return figure_images.render_figure_images(self.report_entry, pm_input, am_input)


def build_figures(
    evidence: EvidenceSet, pairs: Sequence[PairSelection], markings: Markings, user: User
) -> list[Figure]:
    """Return a figure for each marked pair of frames and each other of `pairs`, in the order of `evidence.images`.

    The hand alignment by `user` takes precedence.
    """
    points = markings.points
    hand_alignments = sorted(markings.hand_alignments, key=lambda hand_alignment: hand_alignment.author != user)
    all_markings: list[ConcordancePoint | HandAlignment] = [*points, *hand_alignments]
    selections: list[tuple[Radiograph, Radiograph, tuple[int, int] | None]] = list(
        dict.fromkeys(map(_get_frame_selection, all_markings))
    )
    marked_pairs = markings.list_pairs()
    selections += [(pm, am, None) for pm, am in pairs if (pm, am) not in marked_pairs]
    selections.sort(key=lambda selection: evidence.citable_images.index(selection[0]))
    prefix_by_author = _assign_label_prefixes(points)

    figures = []
    for pm, am, marked_frames in selections:
        pair = image_annotations.RadiographPair(evidence.case, evidence.subject, pm, am)
        pair_alignments = [marking for marking in hand_alignments if (marking.pm, marking.am) == (pm, am)]
        alignment = alignments.build_alignment(pair, pair_alignments[0] if pair_alignments else None, user)
        frames = marked_frames or alignment.frames or (pm.frame_count // 2, am.frame_count // 2)
        remarks = [alignment.explanation]
        if np.linalg.det(alignment.transform) < 0:
            remarks.append("The overlay mirrors the PM radiograph.")
        remarks.extend(map(_describe_other_alignment, pair_alignments[1:]))
        report_entry: contents.ImagePairEntry = {
            "title": pm.title,
            "pm": _format_frame_caption(pm, frames[0]),
            "am": _format_frame_caption(am, frames[1]),
            # An alignment without frames only centres the two images, so it is not evidence.
            "transform": alignment.transform.tolist() if alignment.frames else None,
            "remarks": remarks,
            "points": [
                _build_point_entry(point, prefix_by_author[point.author_id])
                for point in points
                if _get_frame_selection(point) == (pm, am, frames)
            ],
        }
        figures.append(Figure(pair, frames, report_entry, alignment.is_copy))
    return figures


def build_image_entry(image: Radiograph) -> contents.ImageEntry:
    caption = _format_frame_caption(image, image.representative_frame)
    return {"side": get_side_label(image.exhibit), "caption": caption, "is_photograph": image.is_photograph}


def render_single_image(image: Radiograph) -> PilImage:
    """Return `image` as it is displayed, in its current orientation."""
    jpeg = renditions.render_display_image(image, image.orientation, image.representative_frame)
    rendered_image = PIL.Image.open(BytesIO(jpeg))
    rendered_image.thumbnail((figure_images.MAX_SIDE_PX, figure_images.MAX_SIDE_PX))
    return rendered_image


def describe_omitted_points(comparison: Comparison, signers: Sequence[User]) -> str:
    """Return a sentence counting the points by examiners other than the signers, or "" if there are none."""
    other_authors = User.objects.exclude(pk__in=[signer.pk for signer in signers])
    points, _ = image_annotations.list_markings_by_authors(comparison, list(other_authors))
    counts = Counter(format_user_name(point.author) for point in points)
    if not counts:
        return ""
    authors = ", ".join(f"{count} by {author}" for author, count in counts.items())
    return f"Points marked by examiners who did not sign are not part of this report: {authors}."


def _get_frame_selection(marking: ConcordancePoint | HandAlignment) -> tuple[Radiograph, Radiograph, tuple[int, int]]:
    return marking.pm, marking.am, (marking.pm_frame, marking.am_frame)


def _assign_label_prefixes(points: list[ConcordancePoint]) -> dict[int, str]:
    """Map each author id to a letter, in order of first point, or to "" if there is only one author."""
    author_ids = list(dict.fromkeys(point.author_id for point in points))
    if len(author_ids) == 1:
        return {author_ids[0]: ""}
    return dict(zip(author_ids, ascii_uppercase))


def _format_frame_caption(radiograph: Radiograph, frame: int) -> str:
    name = str(radiograph) if radiograph.is_photograph else format_image_name(radiograph)  # its caption follows
    frame_text = f", frame {frame + 1} of {radiograph.frame_count}" if radiograph.frame_count > 1 else ""
    return f"{name}{frame_text}, {format_caption(radiograph)}"


def _describe_other_alignment(hand_alignment: HandAlignment) -> str:
    return (
        f"Also aligned by hand by {format_user_name(hand_alignment.author)}: "
        f"{hand_alignment.pairs} pairs, {hand_alignment.alignment_residual:.1f} pixels apart."
    )


def _build_point_entry(point: ConcordancePoint, label_prefix: str) -> contents.ConcordancePointEntry:
    (pm_x, pm_y), (am_x, am_y) = image_annotations.get_point_coordinates(point)
    return {
        "label": f"{label_prefix}{point.number}",
        "pm": (pm_x, pm_y),
        "am": (am_x, am_y),
        "note": point.note,
        "by": format_user_name(point.author),
    }


def _load_figure_input(radiograph: Radiograph, frame: int) -> figure_images.FigureInput:
    image = pixel_data.load_frames(radiograph)[frame]
    polylines = radiograph.analysis.get_polylines(frame) if radiograph.analysis else []
    return figure_images.FigureInput(image, polylines)
