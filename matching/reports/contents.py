"""The schema of a signed report's snapshot: self-contained JSON with no references to mutable rows.

The keys are stored and covered by signatures, so they must not be renamed. An older snapshot lacks the keys that
were added after it was signed; only its PDF, which is never made again, needed them all.
"""

from typing import Any, NotRequired, TypedDict

Facts = list[tuple[str, str]]  # (label, value) pairs

NOT_RECORDED = "Not recorded"  # the value of a fact that nobody entered


class Material(TypedDict):
    """One exhibit, as received."""

    side: str
    name: str
    sha256: str
    source: str
    received: str
    radiographs: list[str]  # captions; empty for an exhibit that is stored but not searched


class ChartEntry(TypedDict):
    """One dental chart."""

    side: str
    date: str
    source: str
    findings: dict[str, Any]  # in the format of `serialize_findings`
    mouth: NotRequired[dict[str, Any]]
    history: NotRequired[list[dict[str, Any]]]


class FindingOverride(TypedDict):
    """An examiner's change to the computed outcome for one tooth."""

    by: str
    outcome: str
    reason: str


class ToothRow(TypedDict):
    """One row of the tooth-by-tooth table."""

    tooth: int  # FDI number
    am: str
    pm: str
    outcome: str
    reason: str
    overrulings: list[FindingOverride]


class ConcordancePointEntry(TypedDict):
    """A point of concordance, in the pixel coordinates of each image."""

    label: str  # its number, prefixed with a letter for its author if there are several authors
    pm: tuple[float, float]
    am: tuple[float, float]
    note: str
    by: str


class ImagePairEntry(TypedDict):
    """One figure: a PM and an AM radiograph."""

    title: str
    pm: str  # caption
    am: str  # caption
    transform: list[list[float]] | None  # 3 x 3, from PM pixels to AM pixels; None if they are not aligned
    remarks: list[str]
    points: list[ConcordancePointEntry]


class ImageEntry(TypedDict):
    """One figure of a single image."""

    side: str
    caption: str
    is_photograph: bool


class OpenedImage(TypedDict):
    """How far each signer opened one image."""

    side: str
    name: str
    by_signer: list[str]  # in the order of the signers


class Signer(TypedDict):
    """One examiner's signature."""

    role: str
    name: str
    qualifications: str
    at: str  # empty in a preview


class OpinionEntry(Signer):
    """One examiner's signed conclusion."""

    conclusion: str
    reasoning: str


class DroppedAmendment(TypedDict):
    """An amendment that was started and then abandoned."""

    author: str
    reason: str
    dropped_by: str
    dropped_at: str


class OfficeEntry(TypedDict):
    """The letterhead and the paper size."""

    name: str
    address: str
    paper: str  # an fpdf2 page format


class CaseRecords(TypedDict):
    """The details of a case, and the files and charts that a report is based on."""

    request: Facts
    case: Facts
    materials: list[Material]
    charts: list[ChartEntry]


class ReportRecords(CaseRecords):
    """The evidence that an opinion is based on."""

    scale: str
    subject: Facts


class IssueDetails(TypedDict):
    """What the office, the author and the day of issue contribute to a report."""

    office: OfficeEntry
    declaration: str
    date: str
    notation: str  # a Notation value
    program: str
    record_summary: Facts


class CommonContents(CaseRecords, IssueDetails):
    """The keys of both kinds of snapshot."""

    title: str
    version: int
    amends: str  # which version this one replaces, and why; empty for version 1
    synthetic: bool
    images: list[ImageEntry]


class ExaminationContents(CommonContents):
    """The snapshot of a postmortem examination."""

    findings: str
    signers: list[Signer]


class ReportContents(CommonContents, ReportRecords):
    """The snapshot of a comparison."""

    opinion: str  # one sentence that names the person
    conclusion: str
    meaning: str
    signers: list[OpinionEntry]
    review_status: str  # whether it was reviewed, and by whom
    review: str  # describes the independence of the second opinion; empty if there is none
    earlier_opinions: list[OpinionEntry]
    dropped_amendments: list[DroppedAmendment]
    rows: list[ToothRow]
    pairs: list[ImagePairEntry]
    opened_images: list[OpenedImage]
    omitted_points: str  # states the number of points by examiners who did not sign; empty if there are none
    searches: list[Facts]  # empty unless the opinion relies on a search
    limits: list[str]
