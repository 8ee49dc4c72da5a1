"""The records on which a comparison is based, and a SHA-256 of them that detects any change.

Every string built here is part of that hash, which pending opinions store. Rewording one would invalidate them.
"""

import hashlib
import json
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any, Self

from django.db.models import Prefetch, Q
from django.utils import dateformat

from matching.engine.charts.comparison import ToothComparison, compare_charts
from matching.engine.charts.findings import Findings
from matching.engine.charts.history import compute_latest_mouth
from matching.engine.charts.mouth import Mouth
from matching.models import Case, Chart, Exhibit, Radiograph, Subject
from matching.reports.contents import NOT_RECORDED, CaseRecords, ChartEntry, Facts, Material, ReportRecords
from matching.services.core.errors import ConflictError
from matching.services.records import dental_ages
from matching.services.records.charts import merge_charts
from matching.services.records.image_order import sort_images


def serialize_and_hash(data: Any) -> tuple[str, str]:
    """Return the canonical JSON text of `data` and its hexadecimal SHA-256."""
    text = json.dumps(data, sort_keys=True, separators=(",", ":"))
    return text, hashlib.sha256(text.encode()).hexdigest()


def format_date(value: date | None) -> str:
    return dateformat.format(value, "j M Y") if value else NOT_RECORDED


def format_timestamp(value: datetime) -> str:
    return dateformat.format(value.astimezone(UTC), "j M Y, H:i e")


def format_caption(radiograph: Radiograph) -> str:
    date_text = f"taken {format_date(radiograph.taken_on)}" if radiograph.taken_on else "undated"
    if radiograph.is_photograph:
        return ", ".join(filter(None, [radiograph.caption, date_text, str(radiograph.orientation)]))
    side_text = "side confirmed" if radiograph.side_confirmed else "side not confirmed"
    return f"{date_text}, {radiograph.orientation}, {side_text}"


def format_image_name(image: Radiograph) -> str:
    """Return the title of `image`, with its file name if that differs. A view derived from a CT says so."""
    return str(image) if image.projection or image.title == str(image) else f"{image.title} ({image})"


def get_side_label(record: Exhibit | Chart) -> str:
    return "PM" if record.case_id else "AM"


@dataclass(frozen=True)
class CaseEvidence:
    """A case, with its active exhibits and charts."""

    case: Case
    exhibits: list[Exhibit]
    charts: list[Chart]

    @staticmethod
    def load_case(case: Case) -> "CaseEvidence":
        """Read the records from the database; `case` supplies only its id."""
        return CaseEvidence(*_load_records(case, Q(case=case)))

    @cached_property
    def images(self) -> list[Radiograph]:
        """The active radiographs and photographs: PM first, and films in the order of a full-mouth mount."""
        images = Radiograph.objects.active_images().filter(exhibit__in=self.exhibits)
        images = images.select_related("exhibit", "analysis", "job")
        return sorted(sort_images(images), key=lambda image: image.exhibit.case_id is None)

    @cached_property
    def citable_images(self) -> list[Radiograph]:
        """The images that a figure may show: the auxiliary views of CT scans, then `images`."""
        views = Radiograph.objects.exclude_retired().filter(exhibit__in=self.exhibits, is_auxiliary=True)
        return [*views.select_related("exhibit", "analysis"), *self.images]

    @cached_property
    def pm_radiographs(self) -> list[Radiograph]:
        return [image for image in self.images if image.exhibit.case_id and not image.is_photograph]

    @cached_property
    def pm_findings(self) -> Findings:
        return merge_charts(chart for chart in self.charts if chart.case_id)

    @cached_property
    def pm_mouth(self) -> Mouth:
        return compute_latest_mouth(chart.record for chart in self.charts if chart.case_id)

    @cached_property
    def case_records(self) -> CaseRecords:
        case = self.case
        request_facts = [
            ("Requested by", case.requester or NOT_RECORDED),
            ("Requester’s number", case.request_number or NOT_RECORDED),
        ]
        return {
            "request": _drop_unrecorded(request_facts),
            "case": self.list_case_facts(),
            "materials": self.list_materials(),
            "charts": self.list_chart_entries(),
        }

    @cached_property
    def sha256(self) -> str:
        _, digest = serialize_and_hash(self.case_records)
        return digest

    def require_unchanged(self, expected_sha256: str) -> None:
        """Raise ConflictError unless the records still hash to `expected_sha256`."""
        if expected_sha256 != self.sha256:
            raise ConflictError("The records have changed since you opened this page. Look them over again.")

    def list_case_facts(self) -> Facts:
        case = self.case
        examination_facts = [
            ("Dental age", dental_ages.describe_dental_age(case) or NOT_RECORDED),
            ("Examined on", format_date(case.examined_on)),
            ("Examined at", case.examined_at or NOT_RECORDED),
            ("Condition", case.condition or NOT_RECORDED),
        ]
        return [
            ("Case", case.reference),
            ("Incident", case.incident.name),
            ("Found on", format_date(case.found_on)),
            ("Found at", case.found_at or NOT_RECORDED),
            ("Sex", case.get_sex_display()),
            ("Estimated age", _format_age_range(case.age_min, case.age_max)),
            *_drop_unrecorded(examination_facts),
        ]

    def list_materials(self) -> list[Material]:
        """Return one entry for each exhibit, PM first."""
        return [
            {
                "side": get_side_label(exhibit),
                "name": exhibit.name,
                "sha256": exhibit.sha256,
                "source": exhibit.source or "Source not recorded",
                "received": _format_receipt(exhibit),
                "radiographs": [
                    f"{_get_image_label(radiograph)}: {format_caption(radiograph)}"
                    for radiograph in exhibit.radiographs.all()
                ],
            }
            for exhibit in sorted(self.exhibits, key=lambda exhibit: exhibit.case_id is None)
        ]

    def list_chart_entries(self) -> list[ChartEntry]:
        """Return one entry for each chart, PM first."""
        return [_build_chart_entry(chart) for chart in sorted(self.charts, key=lambda chart: chart.case_id is None)]


@dataclass(frozen=True)
class EvidenceSet(CaseEvidence):
    """A case and a subject, with the active exhibits and charts of both."""

    subject: Subject

    @classmethod
    def load(cls, case: Case, subject: Subject) -> Self:
        """Read the records from the database; `case` and `subject` supply only their ids."""
        return cls(*_load_records(case, Q(case=case) | Q(subject=subject)), Subject.objects.get(pk=subject.pk))

    @cached_property
    def am_radiographs(self) -> list[Radiograph]:
        return [image for image in self.images if image.exhibit.subject_id and not image.is_photograph]

    @cached_property
    def am_findings(self) -> Findings:
        return merge_charts(chart for chart in self.charts if chart.subject_id)

    @cached_property
    def am_mouth(self) -> Mouth:
        return compute_latest_mouth(chart.record for chart in self.charts if chart.subject_id)

    @cached_property
    def tooth_comparisons(self) -> tuple[ToothComparison, ...]:
        return compare_charts(self.am_findings, self.pm_findings)

    @cached_property
    def records(self) -> ReportRecords:
        scale = self.case.incident.get_scale_display()
        return {**self.case_records, "scale": scale, "subject": self.list_subject_facts()}

    @cached_property
    def sha256(self) -> str:
        """The hash that opinions store. Changing its input would invalidate every pending review."""
        records = self.records
        hashed_values = [
            self.case.incident.scale,
            records["case"],
            records["subject"],
            records["materials"],
            records["charts"],
            *records["request"],
        ]
        _, digest = serialize_and_hash(hashed_values)
        return digest

    @property
    def has_both_sides(self) -> bool:
        has_am = bool(self.am_findings) or any(exhibit.subject_id for exhibit in self.exhibits)
        has_pm = bool(self.pm_findings) or any(exhibit.case_id for exhibit in self.exhibits)
        return has_am and has_pm

    def list_subject_facts(self) -> Facts:
        subject = self.subject
        return [
            ("Family name", subject.family_name or NOT_RECORDED),
            ("Given names", subject.given_names or NOT_RECORDED),
            ("Reference", subject.reference),
            ("Born", format_date(subject.birth_date)),
            ("Sex", subject.get_sex_display()),
            ("Last seen", format_date(subject.last_seen)),
            ("Source practice", subject.source or NOT_RECORDED),
        ]


def _load_records(case: Case, owner_filter: Q) -> tuple[Case, list[Exhibit], list[Chart]]:
    exhibits = Exhibit.objects.active().filter(owner_filter).select_related("uploaded_by").order_by("pk")
    # A photograph is listed once it is edited, since an upgrade creates rows that pending opinions never hashed.
    # Views derived from a CT are never listed, for the same reason: the hash of the scan covers them.
    images = Radiograph.objects.filter(retired_at=None, projection__isnull=True).exclude(is_photograph=True, version=1)
    return (
        Case.objects.select_related("incident").get(pk=case.pk),
        list(exhibits.prefetch_related(Prefetch("radiographs", images))),
        list(Chart.objects.active().filter(owner_filter).select_related("saved_by")),
    )


def _build_chart_entry(chart: Chart) -> ChartEntry:
    """An empty `mouth` or `history` is omitted, so that an older chart keeps its hash."""
    entry: ChartEntry = {
        "side": get_side_label(chart),
        "date": format_date(chart.charted_on),
        "source": f"{chart.source or 'Source not recorded'}; entered by {chart.saved_by}",
        "findings": chart.teeth,
    }
    if chart.mouth:
        entry["mouth"] = chart.mouth
    if chart.history:
        entry["history"] = chart.history
    return entry


def _drop_unrecorded(facts: Facts) -> Facts:
    """Return the recorded `facts`. A field that is newer than a pending opinion must not alter its hash while empty."""
    return [(label, value) for label, value in facts if value != NOT_RECORDED]


def _get_image_label(radiograph: Radiograph) -> str:
    return radiograph.part or ("Photograph" if radiograph.is_photograph else "Radiograph")


def _format_age_range(age_min: int | None, age_max: int | None) -> str:
    if age_min is None and age_max is None:
        return NOT_RECORDED
    min_text = "?" if age_min is None else age_min
    max_text = "?" if age_max is None else age_max
    return f"{min_text} to {max_text} years"


def _format_receipt(exhibit: Exhibit) -> str:
    timestamp = format_timestamp(exhibit.created_at)
    return f"{timestamp} by {exhibit.uploaded_by}" if exhibit.uploaded_by else timestamp
