"""The parts of a snapshot that the comparison report and the examination report share."""

from collections.abc import Sequence
from datetime import date
from importlib.metadata import PackageNotFoundError, version

from django.contrib.auth.models import User
from django.template.defaultfilters import pluralize
from django.utils import timezone

from matching.models import Chart, Exhibit, Radiograph
from matching.reports import contents
from matching.services.comparison.evidence_set import CaseEvidence, EvidenceSet, format_date, get_side_label
from matching.services.core import preferences
from matching.services.records import office


def build_issue_details(evidence: CaseEvidence, author: User) -> contents.IssueDetails:
    """Return the details of a report on `evidence` that `author` issues now."""
    settings = office.get_office()
    return {
        "office": {"name": settings.name, "address": settings.address, "paper": settings.paper},
        "declaration": settings.declaration,
        "date": format_date(timezone.localdate()),
        "notation": preferences.get_notation(author).value,
        "program": _format_program_version(),
        "record_summary": _summarize_records(evidence),
    }


def _summarize_records(evidence: CaseEvidence) -> contents.Facts:
    sides = [("Postmortem", "PM"), ("Antemortem", "AM")]
    summary = []
    for label, side in sides if isinstance(evidence, EvidenceSet) else sides[:1]:
        exhibits = [exhibit for exhibit in evidence.exhibits if get_side_label(exhibit) == side]
        images = [image for image in evidence.images if image.exhibit in exhibits]
        charts = [chart for chart in evidence.charts if get_side_label(chart) == side]
        summary.append((label, _describe_records(exhibits, images, charts)))
    return summary


def _describe_records(exhibits: Sequence[Exhibit], images: Sequence[Radiograph], charts: Sequence[Chart]) -> str:
    """Return a sentence such as "2 radiographs (3 May 2019 to 4 Jun 2023), 1 chart. From Harbour Dental."."""
    photograph_count = sum(image.is_photograph for image in images)
    radiographs = [image for image in images if not (image.is_photograph or image.projection)]
    scan_count = len({image.exhibit_id for image in images if image.projection})
    radiograph_dates = [radiograph.taken_on for radiograph in radiographs]
    other_file_count = len(exhibits) - len({image.exhibit_id for image in images})
    parts = [
        _format_count(len(radiographs), "radiograph", radiograph_dates),
        _format_count(scan_count, "CT scan"),
        _format_count(photograph_count, "photograph"),
        _format_count(len(charts), "chart", [chart.charted_on for chart in charts]),
        _format_count(other_file_count, "other file"),
    ]
    description = ", ".join(filter(None, parts)) or "None"
    suppliers = "; ".join(dict.fromkeys(" ".join(exhibit.source.split()) for exhibit in exhibits if exhibit.source))
    return f"{description}. From {suppliers}." if suppliers else f"{description}."


def _format_count(count: int, noun: str, dates: Sequence[date | None] = ()) -> str:
    """Return `count` of `noun` with the range of the known `dates`, or "" if `count` is 0."""
    if not count:
        return ""
    text = f"{count} {noun}{pluralize(count)}"
    known_dates = sorted(filter(None, dates))
    if not known_dates:
        return text
    date_range = " to ".join(map(format_date, dict.fromkeys([known_dates[0], known_dates[-1]])))
    undated_count = len(dates) - len(known_dates)
    return f"{text} ({date_range}; {undated_count} undated)" if undated_count else f"{text} ({date_range})"


def _format_program_version() -> str:
    try:
        return f"Dentweb {version('dentweb')}"
    except PackageNotFoundError:
        return "Dentweb, run from its source"
